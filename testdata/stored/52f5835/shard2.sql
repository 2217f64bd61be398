CREATE TABLE {database}.orders UUID '51f54cfb-5cd3-4f42-b059-c7c8c73777af' (`id` Int64, `n` Int64) ENGINE = Distributed('chtest', '{database}', 'orders_local', cityHash64(id)) COMMENT 'chsink 1: shard weights 1 1'
CREATE TABLE {database}.orders_local UUID 'ac7e6749-0476-49c6-89b7-648e680d8849' (`id` Int64, `n` Int64) ENGINE = MergeTree ORDER BY id SETTINGS non_replicated_deduplication_window = 10000, index_granularity = 8192
INSERT INTO orders_local VALUES (2,1)
