CREATE TABLE {database}.__chsink_lock_3106b1a56f0aba0800000354739f8e (`turn_1` UInt8) ENGINE = Memory COMMENT '{"format":1,"tables":["refunds","orders"]}'
CREATE TABLE {database}.__chsink_owner_3106b1a56f0aba0800000032a50152 (`alive` UInt8) ENGINE = Memory COMMENT '{"format":1,"lease_seconds":600}'
CREATE TABLE {database}.__chsink_stage_3106b1a56f0aba08000001b5eee9c6 (`id` Int64, `n` Int64) ENGINE = MergeTree ORDER BY id SETTINGS non_replicated_deduplication_window = 10000, index_granularity = 8192
INSERT INTO __chsink_stage_3106b1a56f0aba08000001b5eee9c6 VALUES (2,2)
CREATE TABLE {database}.__chsink_stage_3106b1a56f0aba080000022ce7b87c (`id` Int64, `n` Int64) ENGINE = MergeTree ORDER BY id SETTINGS index_granularity = 8192, non_replicated_deduplication_window = 10000
INSERT INTO __chsink_stage_3106b1a56f0aba080000022ce7b87c VALUES (2,2)
