CREATE TABLE {database}.__chsink_lock_af2f07218fec94dd0000037dd86841 UUID 'ee917381-32ed-4d46-9a84-68130a510a5f' (`turn_1` UInt8) ENGINE = Memory COMMENT '{"format":1,"tables":["refunds","orders"]}'
CREATE TABLE {database}.__chsink_owner_af2f07218fec94dd0000001b0ef69d UUID 'fc087e43-798f-4715-a0af-be7716e1d9ba' (`alive` UInt8 COMMENT 'chsink-af2f07218fec94dd-19') ENGINE = Memory COMMENT '{"format":1,"lease_seconds":600}'
CREATE TABLE {database}.__chsink_stage_af2f07218fec94dd0000019c451e09 UUID '451629f9-4422-44e1-aaf7-0cd42568aab6' (`id` Int64, `n` Int64) ENGINE = MergeTree ORDER BY id SETTINGS non_replicated_deduplication_window = 10000, index_granularity = 8192
INSERT INTO __chsink_stage_af2f07218fec94dd0000019c451e09 VALUES (2,2)
CREATE TABLE {database}.__chsink_stage_af2f07218fec94dd000002054c4fb3 UUID '9b3f9c52-1f4c-4c5d-bb24-75d2bd82fe9c' (`id` Int64, `n` Int64) ENGINE = MergeTree ORDER BY id SETTINGS non_replicated_deduplication_window = 10000, index_granularity = 8192
INSERT INTO __chsink_stage_af2f07218fec94dd000002054c4fb3 VALUES (2,2)
