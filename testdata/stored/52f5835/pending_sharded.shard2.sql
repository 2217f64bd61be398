CREATE TABLE {database}.__chsink_lock_f28fa91047f9cf85000010ae4e9305 UUID '5f501f19-b77a-4323-859f-9c9327439712' (`choosing` UInt8) ENGINE = Memory COMMENT '{"format":1,"tables":["orders_local","events_local"]}'
CREATE TABLE {database}.__chsink_owner_f28fa91047f9cf85000000488a6d22 UUID 'e395babd-501d-4bd1-a4e1-093094c6111b' (`alive` UInt8 COMMENT 'chsink-f28fa91047f9cf85-97') ENGINE = Memory COMMENT '{"format":2,"lease_seconds":90,"stream":{"journal":"__chsink_stream_1c168adb00d208e42f93314529f1fa9c","id":"FYJTE4DVXQDWP3HISWTYYXBHXQ","cluster":"chtest","epoch":1}}'
CREATE TABLE {database}.__chsink_stage_f28fa91047f9cf85000001cfc185b6 UUID 'fc6f4993-c993-4d93-8a8c-4e42b8e8110e' (`id` Int64, `n` Int64, `__chsink_sequence` UInt64) ENGINE = MergeTree ORDER BY tuple() SETTINGS non_replicated_deduplication_window = 10000, index_granularity = 8192
INSERT INTO __chsink_stage_f28fa91047f9cf85000001cfc185b6 VALUES (1,2,65536)
CREATE TABLE {database}.__chsink_stage_f28fa91047f9cf8500000321cfe49a UUID 'a3ab82e2-bd34-4343-91d8-51e4696b1756' (`id` Int64, `n` Int64) ENGINE = MergeTree ORDER BY id SETTINGS index_granularity = 8192
CREATE TABLE {database}.__chsink_stage_f28fa91047f9cf85000005c8ac41af UUID '30f897aa-927d-482a-8619-ea73df2140d9' (`id` Int64, `n` Int64) ENGINE = MergeTree ORDER BY id SETTINGS non_replicated_deduplication_window = 10000, index_granularity = 8192
INSERT INTO __chsink_stage_f28fa91047f9cf85000005c8ac41af VALUES (1,2)
CREATE TABLE {database}.__chsink_stage_f28fa91047f9cf8500000726a22083 UUID 'c81dc3ed-ad14-4e93-b1fb-776a4240f376' (`id` Int64, `n` Int64) ENGINE = MergeTree ORDER BY id SETTINGS max_bytes_to_merge_at_max_space_in_pool = 0, index_granularity = 8192
INSERT INTO __chsink_stage_f28fa91047f9cf8500000726a22083 VALUES (1,2),(3,1)
CREATE TABLE {database}.__chsink_stage_f28fa91047f9cf85000009c11a0d84 UUID '20946f5a-5d31-49ac-b1c0-1b159ee98961' (`id` Int64, `n` Int64) ENGINE = MergeTree ORDER BY id SETTINGS index_granularity = 8192
INSERT INTO __chsink_stage_f28fa91047f9cf85000009c11a0d84 VALUES (3,1)
CREATE TABLE {database}.__chsink_stage_f28fa91047f9cf8500000aa4aad442 UUID 'f37a96dc-fcd8-485c-af60-4e6c55992999' (`id` Int64, `n` Int64) ENGINE = MergeTree ORDER BY id SETTINGS index_granularity = 8192
INSERT INTO __chsink_stage_f28fa91047f9cf8500000aa4aad442 VALUES (1,2)
CREATE TABLE {database}.__chsink_stage_f28fa91047f9cf8500000b3da385f8 UUID '72ba07a4-3c78-4e72-a84c-e8da26464644' (`id` Int64, `__chsink_sequence` UInt64) ENGINE = MergeTree ORDER BY tuple() SETTINGS index_granularity = 8192
INSERT INTO __chsink_stage_f28fa91047f9cf8500000b3da385f8 VALUES (1,65536)
CREATE TABLE {database}.__chsink_stage_f28fa91047f9cf85000011d6dab4f7 UUID 'bfa9b1cc-bb3d-4c2d-b78f-d5fc37436e47' (`id` Int64, `n` Int64, `__chsink_sequence` UInt64) ENGINE = MergeTree ORDER BY __chsink_sequence SETTINGS non_replicated_deduplication_window = 10000, index_granularity = 8192
INSERT INTO __chsink_stage_f28fa91047f9cf85000011d6dab4f7 VALUES (1,2,0)
CREATE TABLE {database}.copies UUID '4c2f60de-5465-456a-8b45-c750ddafb37a' (`id` Int64, `n` Int64) ENGINE = MergeTree ORDER BY id SETTINGS non_replicated_deduplication_window = 100, index_granularity = 8192
CREATE TABLE {database}.events UUID '3765bc7c-a67e-4b37-9881-58a252162880' (`id` Int64, `n` Int64) ENGINE = Distributed('chtest', '{database}', 'events_local', id) COMMENT 'chsink 1: shard weights 1 1'
CREATE TABLE {database}.events_local UUID '5beb7ffc-7bcc-48e2-9977-e7b9adcd60ae' (`id` Int64, `n` Int64) ENGINE = MergeTree ORDER BY id SETTINGS non_replicated_deduplication_window = 100, index_granularity = 8192
CREATE TABLE {database}.orders UUID '3c03232a-ed9f-468d-83e1-2df0c1a470fb' (`id` Int64, `n` Int64) ENGINE = Distributed('chtest', '{database}', 'orders_local', id) COMMENT 'chsink 1: shard weights 1 1'
CREATE TABLE {database}.orders_local UUID '7a2ba8ba-6316-466b-bd5a-28ce3a85aaa1' (`id` Int64, `n` Int64) ENGINE = MergeTree ORDER BY id SETTINGS index_granularity = 8192
INSERT INTO orders_local VALUES (1,1),(3,1)
CREATE MATERIALIZED VIEW events_view TO copies (`id` Int64, `n` Int64) AS SELECT id, n FROM events
