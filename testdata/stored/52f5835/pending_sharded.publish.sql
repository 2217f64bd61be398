ALTER TABLE `{database}`.`orders_local` REPLACE PARTITION ID 'all' FROM `{database}`.`__chsink_stage_f28fa91047f9cf85000008b61d3d12`
