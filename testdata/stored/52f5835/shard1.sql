CREATE TABLE {database}.orders UUID '8fa4fdc3-fcc6-4cd1-a286-0fb8fb415e81' (`id` Int64, `n` Int64) ENGINE = Distributed('chtest', '{database}', 'orders_local', cityHash64(id)) COMMENT 'chsink 1: shard weights 1 1'
CREATE TABLE {database}.orders_local UUID '8466ae72-1548-4a60-9143-c2bb80d069db' (`id` Int64, `n` Int64) ENGINE = MergeTree ORDER BY id SETTINGS non_replicated_deduplication_window = 10000, index_granularity = 8192
INSERT INTO orders_local VALUES (1,1),(3,1),(4,1),(5,1),(6,1)
