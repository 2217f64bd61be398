ALTER TABLE `{database}`.`__chsink_stage_d0f164ab8abd0528000003604cc7be` MOVE PARTITION ID 'all' TO TABLE `{database}`.`events`
ALTER TABLE `{database}`.`orders` REPLACE PARTITION ID 'all' FROM `{database}`.`__chsink_stage_d0f164ab8abd0528000004fe28521d`
