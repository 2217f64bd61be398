CREATE TABLE {database}.__chsink_lock_d6c0973c18be8e7e000002cbcae646 (`choosing` UInt8) ENGINE = Memory COMMENT '{"format":1,"tables":["orders"]}'
CREATE TABLE {database}.__chsink_owner_d6c0973c18be8e7e000000da1b480c (`alive` UInt8 COMMENT 'chsink-d6c0973c18be8e7e-10') ENGINE = Memory COMMENT '{"format":1,"lease_seconds":600}'
CREATE TABLE {database}.__chsink_stage_d6c0973c18be8e7e0000015d50a098 (`id` Int64, `n` Int64) ENGINE = MergeTree ORDER BY id SETTINGS non_replicated_deduplication_window = 10000, index_granularity = 8192
INSERT INTO __chsink_stage_d6c0973c18be8e7e0000015d50a098 VALUES (1,1)
