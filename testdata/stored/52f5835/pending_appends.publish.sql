ALTER TABLE `{database}`.`__chsink_stage_ae1fc3fa06f5f0d3000003176ab128` MOVE PARTITION ID 'all' TO TABLE `{database}`.`upserted`
ALTER TABLE `{database}`.`attached` ATTACH PARTITION ALL FROM `{database}`.`__chsink_stage_ae1fc3fa06f5f0d3000002606d81be`
ALTER TABLE `{database}`.`__chsink_stage_ae1fc3fa06f5f0d3000001f964d004` MOVE PARTITION ID 'all' TO TABLE `{database}`.`moved`
EXCHANGE TABLES `{database}`.`__chsink_stage_ae1fc3fa06f5f0d3000009f7bf5836` AND `{database}`.`truncated`
