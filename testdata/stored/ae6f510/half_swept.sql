CREATE TABLE {database}.__chsink_lock_702df024e66378a000000262fbbcce (`choosing` UInt8) ENGINE = Memory COMMENT '{"format":1,"tables":["orders"]}'
CREATE TABLE {database}.__chsink_owner_702df024e66378a0000000732a1284 (`swept` UInt8 COMMENT 'chsink-702df024e66378a0-10') ENGINE = Memory COMMENT '{"format":1,"lease_seconds":1}'
CREATE TABLE {database}.__chsink_stage_702df024e66378a0000001f461fa10 (`id` Int64, `n` Int64) ENGINE = MergeTree ORDER BY id SETTINGS non_replicated_deduplication_window = 10000, index_granularity = 8192
INSERT INTO __chsink_stage_702df024e66378a0000001f461fa10 VALUES (1,1)
