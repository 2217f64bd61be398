CREATE TABLE {database}.__chsink_lock_ee940a4b7fd80e2d00002054598a58 UUID 'dba691c6-74d1-4e88-90d7-db802d57b318' (`choosing` UInt8) ENGINE = Memory COMMENT '{"format":1,"tables":["exchanged","attached","unchanged","masked","truncated"]}'
CREATE TABLE {database}.__chsink_owner_ee940a4b7fd80e2d00000099b027bc UUID '7c0f4019-0743-45c1-a676-cf4d5b98da9f' (`alive` UInt8 COMMENT 'chsink-ee940a4b7fd80e2d-110') ENGINE = Memory COMMENT '{"format":2,"lease_seconds":90,"stream":{"journal":"__chsink_stream_1c168adb00d208e42f93314529f1fa9c","id":"PGCEZKM7HQJ5FWSFE6OWP5AAOQ","cluster":"","epoch":1}}'
CREATE TABLE {database}.__chsink_stage_ee940a4b7fd80e2d0000011efbcf28 UUID '3c188cbf-dbf8-44da-add5-36fda12d2b40' (`id` Int64, `n` Int64, `__chsink_sequence` UInt64) ENGINE = MergeTree ORDER BY tuple() SETTINGS non_replicated_deduplication_window = 10000, index_granularity = 8192
INSERT INTO __chsink_stage_ee940a4b7fd80e2d0000011efbcf28 VALUES (1,3,0),(11,3,65536),(11,3,131072)
CREATE TABLE {database}.__chsink_stage_ee940a4b7fd80e2d00000287f29e92 UUID '8fa0b583-f3a8-4656-9702-8147faed904f' (`id` Int64, `n` Int64) ENGINE = MergeTree PARTITION BY intDiv(id, 10) ORDER BY id SETTINGS index_granularity = 8192
CREATE TABLE {database}.__chsink_stage_ee940a4b7fd80e2d000003f0f5ae04 UUID '3dffc644-5b72-483e-bb33-dddab9146f69' (`probe` UInt8) ENGINE = Memory COMMENT ''
CREATE TABLE {database}.__chsink_stage_ee940a4b7fd80e2d0000046e913ba7 UUID '614587b9-fb0e-4542-b4ed-c4647bbbddf6' (`probe` UInt8) ENGINE = Memory COMMENT ''
CREATE TABLE {database}.__chsink_stage_ee940a4b7fd80e2d00000519960b31 UUID '7aa08632-3259-4dda-ad9c-ade711d5f970' (`id` Int64, `n` Int64, `__chsink_sequence` UInt64) ENGINE = MergeTree ORDER BY tuple() SETTINGS non_replicated_deduplication_window = 10000, index_granularity = 8192
INSERT INTO __chsink_stage_ee940a4b7fd80e2d00000519960b31 VALUES (2,2,0),(2,2,65536)
CREATE TABLE {database}.__chsink_stage_ee940a4b7fd80e2d000006809f5a8b UUID 'f7b1f25b-30b8-4648-9cd9-da0efdaf17c9' (`id` Int64, `n` Int64) ENGINE = MergeTree ORDER BY id SETTINGS index_granularity = 8192
CREATE TABLE {database}.__chsink_stage_ee940a4b7fd80e2d000007f7986a1d UUID '7f0b1c9d-349a-480a-abf7-bb8107335c6e' (`id` Int64, `n` Int64, `gone` Bool, `__chsink_sequence` UInt64) ENGINE = MergeTree ORDER BY tuple() SETTINGS non_replicated_deduplication_window = 10000, index_granularity = 8192
INSERT INTO __chsink_stage_ee940a4b7fd80e2d000007f7986a1d VALUES (2,2,true,0)
CREATE TABLE {database}.__chsink_stage_ee940a4b7fd80e2d0000086727778c UUID '69a8adb9-188e-40c4-8b2a-e5e728a98152' (`id` Int64, `n` Int64, `gone` Bool) ENGINE = MergeTree ORDER BY id SETTINGS index_granularity = 8192
CREATE TABLE {database}.__chsink_stage_ee940a4b7fd80e2d0000091020471a UUID '4be61a07-fb3b-43a7-afcb-26b57b6aaca5' (`id` Int64, `n` Int64, `__chsink_sequence` UInt64) ENGINE = MergeTree ORDER BY tuple() SETTINGS non_replicated_deduplication_window = 10000, index_granularity = 8192
INSERT INTO __chsink_stage_ee940a4b7fd80e2d0000091020471a VALUES (3,2,0)
CREATE TABLE {database}.__chsink_stage_ee940a4b7fd80e2d00000a75909edc UUID '886f9360-755a-4f66-aa20-9bdf55f48b0c' (`id` Int64, `n` Int64) ENGINE = MergeTree ORDER BY id SETTINGS min_bytes_for_wide_part = 0, index_granularity = 8192
CREATE TABLE {database}.__chsink_stage_ee940a4b7fd80e2d00000c9b9efff0 UUID 'e940d970-e721-4dc3-8163-4a14d0480552' (`id` Int64, `n` Int64) ENGINE = MergeTree ORDER BY id SETTINGS index_granularity = 8192
CREATE TABLE {database}.__chsink_stage_ee940a4b7fd80e2d00000d05fa6a53 UUID '12d89575-17e8-4531-bd6b-e8ab7349ef8c' (`id` Int64, `n` Int64, `__chsink_sequence` UInt64) ENGINE = MergeTree ORDER BY tuple() SETTINGS non_replicated_deduplication_window = 10000, index_granularity = 8192
INSERT INTO __chsink_stage_ee940a4b7fd80e2d00000d05fa6a53 VALUES (3,3,131072),(3,4,65536)
CREATE TABLE {database}.__chsink_stage_ee940a4b7fd80e2d00000e72fd5ac5 UUID '328f9fd9-83e5-49dc-b2e6-c17a3fd638ec' (`id` Int64, `n` Int64, `gone` Bool) ENGINE = MergeTree ORDER BY id SETTINGS max_bytes_to_merge_at_max_space_in_pool = 0, index_granularity = 8192
INSERT INTO __chsink_stage_ee940a4b7fd80e2d00000e72fd5ac5 VALUES (1,1,false)
CREATE TABLE {database}.__chsink_stage_ee940a4b7fd80e2d00000febf40b7f UUID '5b12a21a-cf2b-410d-bea0-50c55384bfcf' (`id` Int64, `n` Int64, `gone` Bool) ENGINE = MergeTree ORDER BY id SETTINGS index_granularity = 8192
CREATE TABLE {database}.__chsink_stage_ee940a4b7fd80e2d00001070e7ceff UUID '929a2fd4-4feb-4e9e-888e-3dccebd17c61' (`id` Int64, `n` Int64, `gone` Bool) ENGINE = MergeTree ORDER BY id SETTINGS index_granularity = 8192
CREATE TABLE {database}.__chsink_stage_ee940a4b7fd80e2d00001107e0fe69 UUID '04f8f41c-705d-4806-adb4-4352c1266e23' (`id` Int64, `__chsink_sequence` UInt64) ENGINE = MergeTree ORDER BY tuple() SETTINGS index_granularity = 8192
INSERT INTO __chsink_stage_ee940a4b7fd80e2d00001107e0fe69 VALUES (2,0)
CREATE TABLE {database}.__chsink_stage_ee940a4b7fd80e2d0000129ee9afd3 UUID '774a583b-cee7-460a-91e0-ea1a8f5dd223' (`id` Int64, `n` Int64) ENGINE = MergeTree ORDER BY id SETTINGS max_bytes_to_merge_at_max_space_in_pool = 0, min_bytes_for_wide_part = 0, index_granularity = 8192
INSERT INTO __chsink_stage_ee940a4b7fd80e2d0000129ee9afd3 VALUES (0,1),(1,1),(2,1),(3,2),(4,1),(5,1),(6,1),(7,1)
CREATE TABLE {database}.__chsink_stage_ee940a4b7fd80e2d000013e9ee9f45 UUID 'd87f6b6d-b3e0-4c0a-91d6-2c7d9f5af498' (`id` Int64, `n` Int64) ENGINE = MergeTree ORDER BY id SETTINGS min_bytes_for_wide_part = 0, index_granularity = 8192
CREATE TABLE {database}.__chsink_stage_ee940a4b7fd80e2d000014778a0ae6 UUID 'e3fd594d-36a3-49f1-8a27-3d7483957e1f' (`id` Int64, `n` Int64) ENGINE = MergeTree ORDER BY id SETTINGS min_bytes_for_wide_part = 0, index_granularity = 8192
INSERT INTO __chsink_stage_ee940a4b7fd80e2d000014778a0ae6 VALUES (3,2)
CREATE TABLE {database}.__chsink_stage_ee940a4b7fd80e2d000015008d3a70 UUID '90e83a3a-492a-48e3-a6ae-ea498be77dd7' (`id` Int64, `__chsink_sequence` UInt64) ENGINE = MergeTree ORDER BY tuple() SETTINGS index_granularity = 8192
INSERT INTO __chsink_stage_ee940a4b7fd80e2d000015008d3a70 VALUES (3,0)
CREATE TABLE {database}.__chsink_stage_ee940a4b7fd80e2d00001699846bca UUID 'f7f31483-bc85-494f-8745-5a366b13ed68' (`id` Int64, `n` Int64) ENGINE = MergeTree PARTITION BY intDiv(id, 10) ORDER BY id SETTINGS index_granularity = 8192
INSERT INTO __chsink_stage_ee940a4b7fd80e2d00001699846bca VALUES (1,3),(2,1)
INSERT INTO __chsink_stage_ee940a4b7fd80e2d00001699846bca VALUES (11,3),(11,3)
INSERT INTO __chsink_stage_ee940a4b7fd80e2d00001699846bca VALUES (21,1)
CREATE TABLE {database}.__chsink_stage_ee940a4b7fd80e2d000017ee835b5c UUID '62b59ec1-db1e-45fb-8684-bcdd61eae081' (`id` Int64, `n` Int64) ENGINE = MergeTree PARTITION BY intDiv(id, 10) ORDER BY id SETTINGS index_granularity = 8192
INSERT INTO __chsink_stage_ee940a4b7fd80e2d000017ee835b5c VALUES (2,1)
CREATE TABLE {database}.__chsink_stage_ee940a4b7fd80e2d0000187e3c46cd UUID 'b87bb253-7075-4fc7-a873-822c01e69398' (`id` Int64, `n` Int64) ENGINE = MergeTree PARTITION BY intDiv(id, 10) ORDER BY id SETTINGS index_granularity = 8192
INSERT INTO __chsink_stage_ee940a4b7fd80e2d0000187e3c46cd VALUES (1,3)
INSERT INTO __chsink_stage_ee940a4b7fd80e2d0000187e3c46cd VALUES (11,3),(11,3)
CREATE TABLE {database}.__chsink_stage_ee940a4b7fd80e2d00001a6c8baf9d UUID '006da3a7-1eff-4b67-bcd9-5f0b4aec5664' (`id` Int64, `n` Int64) ENGINE = MergeTree ORDER BY id SETTINGS max_bytes_to_merge_at_max_space_in_pool = 0, index_granularity = 8192
INSERT INTO __chsink_stage_ee940a4b7fd80e2d00001a6c8baf9d VALUES (1,1)
CREATE TABLE {database}.__chsink_stage_ee940a4b7fd80e2d00001bf582fe27 UUID '003fed63-13ea-4bed-a1df-d0303d406252' (`id` Int64, `n` Int64) ENGINE = MergeTree ORDER BY id SETTINGS index_granularity = 8192
CREATE TABLE {database}.__chsink_stage_ee940a4b7fd80e2d00001c8285ceb1 UUID 'f316b90a-93f3-4789-bef7-090bcd461cf0' (`id` Int64, `n` Int64) ENGINE = MergeTree ORDER BY id SETTINGS index_granularity = 8192
INSERT INTO __chsink_stage_ee940a4b7fd80e2d00001c8285ceb1 VALUES (2,2),(2,2)
CREATE TABLE {database}.__chsink_stage_ee940a4b7fd80e2d00001e6be66b84 UUID '00527404-1759-446d-941f-719dd5e4a7c7' (`id` Int64, `n` Int64) ENGINE = MergeTree ORDER BY id SETTINGS index_granularity = 8192
INSERT INTO __chsink_stage_ee940a4b7fd80e2d00001e6be66b84 VALUES (3,3)
CREATE TABLE {database}.__chsink_stage_ee940a4b7fd80e2d00001ff2ef3a3e UUID 'b126a5a6-5942-441d-bcc6-7dcf8a817d1c' (`id` Int64, `__chsink_sequence` UInt64) ENGINE = MergeTree ORDER BY tuple() SETTINGS index_granularity = 8192
INSERT INTO __chsink_stage_ee940a4b7fd80e2d00001ff2ef3a3e VALUES (3,131072)
CREATE TABLE {database}.__chsink_stream_1c168adb00d208e42f93314529f1fa9c UUID 'c5ee56e5-eb9b-441d-9d7f-1e0df71a963d' (`id` String, `slot` UInt8, `serial` Int64, `position` String, `record` String, `epoch_MSOLD4XNK2V2GVXUBAAGUAHNLS` UInt8 ALIAS 0 COMMENT '{"epoch":1,"holder":"ee940a4b7fd80e2d"}', `version_1` UInt8 ALIAS 0 COMMENT '{"serial":68719476737,"slot":1,"pending":true,"epoch":1,"holder":"ee940a4b7fd80e2d"}') ENGINE = ReplacingMergeTree(serial) ORDER BY (id, slot) SETTINGS old_parts_lifetime = 10, index_granularity = 8192 COMMENT '{"format":1,"name":"orders","cluster":"","id":"PGCEZKM7HQJ5FWSFE6OWP5AAOQ"}'
INSERT INTO __chsink_stream_1c168adb00d208e42f93314529f1fa9c VALUES ('PGCEZKM7HQJ5FWSFE6OWP5AAOQ',1,68719476737,'offset 7','[{"name":"exchanged","mode":"delete_insert","arguments":{},"key":["id"],"fields":[["id","n"]],"rows":3,"shards":[{"stage":"3c188cbf-dbf8-44da-add5-36fda12d2b40","action":"exchange","candidate":"f7f31483-bc85-494f-8745-5a366b13ed68","query_id":"chsink-ee940a4b7fd80e2d-117-publish","checked_at":1799318743658969,"live":"5d35f3ca-7008-48ab-be99-52c8f6c67037"}]},{"name":"attached","mode":"delete_insert","arguments":{},"key":["id"],"fields":[["id","n"]],"rows":2,"shards":[{"stage":"7aa08632-3259-4dda-ad9c-ade711d5f970","action":"attach","candidate":"f316b90a-93f3-4789-bef7-090bcd461cf0","query_id":"chsink-ee940a4b7fd80e2d-119-publish","checked_at":1799318743658969,"live":"40f865fc-5ea6-4982-9114-2d2457eec987"}]},{"name":"unchanged","mode":"merge","arguments":{"Keep":null,"Version":"","Deleted":"gone","Unchanged":""},"key":["id"],"fields":[["id","n","gone"]],"rows":1,"shards":[{"stage":"7f0b1c9d-349a-480a-abf7-bb8107335c6e","action":"nothing","query_id":"chsink-ee940a4b7fd80e2d-118-publish","checked_at":1799318743658969,"live":"dc1524d1-f499-4051-b930-d70304d33019"}]},{"name":"masked","mode":"merge","arguments":{"Keep":null,"Version":"","Deleted":"","Unchanged":""},"key":["id"],"fields":[["id","n"]],"masks":true,"rows":1,"shards":[{"stage":"4be61a07-fb3b-43a7-afcb-26b57b6aaca5","action":"replace","candidate":"774a583b-cee7-460a-91e0-ea1a8f5dd223","partition":"all","query_id":"chsink-ee940a4b7fd80e2d-121-publish","checked_at":1799318743658969,"live":"710803d6-2d00-4a35-8cd9-7e53d7290b63","before":{"all":{"first_block":1,"version":1,"rows":8}}}]},{"name":"truncated","mode":"merge","arguments":{"Keep":null,"Version":"","Deleted":"","Unchanged":""},"key":["id"],"fields":[["id","n"]],"rows":2,"shards":[{"stage":"12d89575-17e8-4531-bd6b-e8ab7349ef8c","truncates":true,"action":"exchange","candidate":"00527404-1759-446d-941f-719dd5e4a7c7","query_id":"chsink-ee940a4b7fd80e2d-116-publish","checked_at":1799318743658969,"live":"aa377e86-9bd1-43c8-b1ca-647f2520d8bd"}]}]')
CREATE TABLE {database}.attached UUID '40f865fc-5ea6-4982-9114-2d2457eec987' (`id` Int64, `n` Int64) ENGINE = MergeTree ORDER BY id SETTINGS index_granularity = 8192
INSERT INTO attached VALUES (1,1)
CREATE TABLE {database}.exchanged UUID '5d35f3ca-7008-48ab-be99-52c8f6c67037' (`id` Int64, `n` Int64) ENGINE = MergeTree PARTITION BY intDiv(id, 10) ORDER BY id SETTINGS index_granularity = 8192
INSERT INTO exchanged VALUES (1,1),(1,2),(2,1)
INSERT INTO exchanged VALUES (11,1)
INSERT INTO exchanged VALUES (21,1)
CREATE TABLE {database}.masked UUID '710803d6-2d00-4a35-8cd9-7e53d7290b63' (`id` Int64, `n` Int64) ENGINE = MergeTree ORDER BY id SETTINGS min_bytes_for_wide_part = 0, index_granularity = 8192
INSERT INTO masked VALUES (0,1),(1,1),(2,1),(3,1),(4,1),(5,1),(6,1),(7,1)
CREATE TABLE {database}.truncated UUID 'aa377e86-9bd1-43c8-b1ca-647f2520d8bd' (`id` Int64, `n` Int64) ENGINE = MergeTree ORDER BY id SETTINGS index_granularity = 8192
INSERT INTO truncated VALUES (1,1)
CREATE TABLE {database}.unchanged UUID 'dc1524d1-f499-4051-b930-d70304d33019' (`id` Int64, `n` Int64, `gone` Bool) ENGINE = MergeTree ORDER BY id SETTINGS index_granularity = 8192
INSERT INTO unchanged VALUES (1,1,false)
