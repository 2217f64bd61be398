ALTER TABLE `{database}`.`__chsink_stage_034f5df76cf55b61000001d18f0984` MOVE PARTITION ID '0' TO TABLE `{database}`.`moved`, MOVE PARTITION ID '1' TO TABLE `{database}`.`moved`
ALTER TABLE `{database}`.`orders` REPLACE PARTITION ID 'all' FROM `{database}`.`__chsink_stage_034f5df76cf55b610000064feb9c27`
