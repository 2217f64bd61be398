CREATE TABLE {database}.__chsink_lock_df5531ff3c63da28000004927055fe UUID '11111111-0000-4000-8000-000000000006' (`choosing` UInt8) ENGINE = Memory COMMENT '{"format":1,"tables":["orders"]}'
CREATE TABLE {database}.__chsink_owner_df5531ff3c63da280000006ac25e81 UUID '11111111-0000-4000-8000-000000000003' (`alive` UInt8 COMMENT '1799318738') ENGINE = Memory COMMENT '{"format":3,"lease_seconds":600,"replica":"00000000-0000-4000-8000-000000000001"}'
CREATE TABLE {database}.__chsink_stage_df5531ff3c63da28000001ed89b615 UUID '11111111-0000-4000-8000-000000000004' (`id` Int64, `n` Int64) ENGINE = ReplicatedMergeTree('/clickhouse/tables/{uuid}/{shard}', '{replica}') ORDER BY id SETTINGS non_replicated_deduplication_window = 10000, replicated_deduplication_window = 10000, index_granularity = 8192
INSERT INTO __chsink_stage_df5531ff3c63da28000001ed89b615 VALUES (1,1)
CREATE TABLE {database}.__chsink_stage_df5531ff3c63da280000027480e7af UUID '11111111-0000-4000-8000-000000000002' (`probe` UInt8) ENGINE = Memory COMMENT ''
CREATE TABLE {database}.__chsink_stage_df5531ff3c63da280000030387d739 UUID '11111111-0000-4000-8000-000000000005' (`probe` UInt8) ENGINE = Memory COMMENT ''
