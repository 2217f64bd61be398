ALTER TABLE `{database}`.`checked` REPLACE PARTITION ID 'all' FROM `{database}`.`__chsink_stage_0af3e9e162e77bf600000baf33fbde`
ALTER TABLE `{database}`.`updated` REPLACE PARTITION ID 'all' FROM `{database}`.`__chsink_stage_0af3e9e162e77bf6000007b4325ea5`
ALTER TABLE `{database}`.`observed` REPLACE PARTITION ID 'all' FROM `{database}`.`__chsink_stage_0af3e9e162e77bf600000fa85e3fc7`
