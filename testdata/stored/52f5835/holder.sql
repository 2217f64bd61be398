CREATE TABLE {database}.__chsink_lock_efa730611b80689500000423de4b53 UUID '5c73e78e-aeb1-42be-b736-9e101b2ade0a' (`choosing` UInt8) ENGINE = Memory COMMENT '{"format":1,"tables":["orders"]}'
CREATE TABLE {database}.__chsink_owner_efa730611b806895000000db6c402c UUID '972b7833-b1cd-4bd2-a245-329d5e72a59a' (`alive` UInt8 COMMENT 'chsink-efa730611b806895-12') ENGINE = Memory COMMENT '{"format":1,"lease_seconds":600}'
CREATE TABLE {database}.__chsink_stage_efa730611b8068950000015c27a8b8 UUID '8a5b551b-1321-4b15-9e2d-1243ec8c6bdd' (`id` Int64, `n` Int64) ENGINE = MergeTree ORDER BY id SETTINGS non_replicated_deduplication_window = 10000, index_granularity = 8192
INSERT INTO __chsink_stage_efa730611b8068950000015c27a8b8 VALUES (1,1)
CREATE TABLE {database}.__chsink_stage_efa730611b806895000002c52ef902 UUID 'fb0b29e4-7a02-4cad-8883-ec747c265de9' (`probe` UInt8) ENGINE = Memory COMMENT ''
CREATE TABLE {database}.__chsink_stage_efa730611b806895000003b229c994 UUID 'd39d4305-08cb-45cd-8990-f2dfe1738b83' (`probe` UInt8) ENGINE = Memory COMMENT ''
