EXCHANGE TABLES `{database}`.`__chsink_stage_ee940a4b7fd80e2d00001e6be66b84` AND `{database}`.`truncated`
ALTER TABLE `{database}`.`attached` ATTACH PARTITION ALL FROM `{database}`.`__chsink_stage_ee940a4b7fd80e2d00001c8285ceb1`
EXCHANGE TABLES `{database}`.`__chsink_stage_ee940a4b7fd80e2d00001699846bca` AND `{database}`.`exchanged`
ALTER TABLE `{database}`.`masked` REPLACE PARTITION ID 'all' FROM `{database}`.`__chsink_stage_ee940a4b7fd80e2d0000129ee9afd3`
