CREATE TABLE {database}.__chsink_lock_2304bd15d56e12370000047755041f UUID '30fe7c01-1145-4491-b0d1-5b59c701c276' (`choosing` UInt8) ENGINE = Memory COMMENT '{"format":1,"tables":["orders"]}'
CREATE TABLE {database}.__chsink_owner_2304bd15d56e12370000008fe70f60 UUID '6b01effe-6cda-4137-ba24-eb54a38f9391' (`swept` UInt8 COMMENT 'chsink-2304bd15d56e1237-12') ENGINE = Memory COMMENT '{"format":1,"lease_seconds":1}'
CREATE TABLE {database}.__chsink_stage_2304bd15d56e123700000108ace7f4 UUID 'f2a0b87d-4248-4b7c-a4e6-2c079738d86a' (`id` Int64, `n` Int64) ENGINE = MergeTree ORDER BY id SETTINGS non_replicated_deduplication_window = 10000, index_granularity = 8192
INSERT INTO __chsink_stage_2304bd15d56e123700000108ace7f4 VALUES (1,1)
CREATE TABLE {database}.__chsink_stage_2304bd15d56e123700000291a5b64e UUID '867b25fc-734b-4cb0-82ac-9c4d0c39ae85' (`probe` UInt8) ENGINE = Memory COMMENT ''
CREATE TABLE {database}.__chsink_stage_2304bd15d56e1237000003e6a286d8 UUID '1173f8b2-e36e-48e9-9b09-95619f473115' (`probe` UInt8) ENGINE = Memory COMMENT ''
