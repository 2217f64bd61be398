CREATE TABLE {database}.orders UUID '610240b4-c963-4845-b738-040aaf669c8a' (`id` Int64, `n` Int64) ENGINE = MergeTree ORDER BY id SETTINGS non_replicated_deduplication_window = 10000, index_granularity = 8192
INSERT INTO orders SETTINGS insert_deduplication_token = 'orders.parquet#3' VALUES (1,1)
