CREATE TABLE {database}.orders (`id` Int64, `n` Int64) ENGINE = Distributed('chtest', '{database}', 'orders_local', cityHash64(id)) COMMENT 'chsink 1: shard weights 1 1'
CREATE TABLE {database}.orders_local (`id` Int64, `n` Int64) ENGINE = MergeTree ORDER BY id SETTINGS non_replicated_deduplication_window = 10000, index_granularity = 8192
INSERT INTO orders_local VALUES (1,1),(3,1),(4,1),(5,1),(6,1)
