package transport

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestProfileBuildSettings(t *testing.T) {
	for name, c := range map[string]struct {
		profile       profile
		dsn           Settings
		flags         StatementFlags
		expected      Settings
		lockedSetting string
	}{
		"needed":                   {profile: profile{"async_insert": {value: "1"}, "alter_sync": {value: "0"}}, flags: Insert, expected: Settings{"async_insert": "0"}},
		"unknown":                  {profile: profile{}, flags: Insert, expected: Settings{}},
		"locked at the same value": {profile: profile{"async_insert": {value: "0", locked: true}}, flags: Insert, expected: Settings{"async_insert": "0"}},
		"locked at another value":  {profile: profile{"async_insert": {value: "1", locked: true}}, flags: Insert, lockedSetting: "async_insert"},
		"locked but not needed":    {profile: profile{"async_insert": {value: "1", locked: true}}, flags: SystemQuery, expected: Settings{}},
		"below the minimum":        {profile: profile{"limit": {value: "5", min: "1"}}, flags: SystemQuery, lockedSetting: "limit"},
		"above the maximum":        {profile: profile{"alter_sync": {value: "0", max: "0"}}, flags: Alter, lockedSetting: "alter_sync"},
		"disallowed":               {profile: profile{"final": {value: "1", disallowed: []string{"0"}}}, flags: TableScan, lockedSetting: "final"},
		"stricter":                 {profile: profile{"alter_sync": {value: "2"}}, flags: Alter, expected: Settings{}},
		"only preferred":           {profile: profile{"max_table_size_to_drop": {value: "9", locked: true}}, flags: Drop, expected: Settings{}},
		"later group":              {profile: profile{"apply_deleted_mask": {value: "1"}}, flags: ModeQuery | ReadsMaskedRows, expected: Settings{"apply_deleted_mask": "0"}},
		"the DSN overrides a suggested value": {
			profile: profile{"max_partitions_per_insert_block": {value: "5"}}, dsn: Settings{"max_partitions_per_insert_block": "5"},
			flags: Insert, expected: Settings{"max_partitions_per_insert_block": "5"},
		},
		"a fixed value overrides the DSN": {
			profile: profile{"join_use_nulls": {value: "1"}}, dsn: Settings{"join_use_nulls": "1"}, flags: ModeQuery, expected: Settings{"join_use_nulls": "0"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			settings, err := c.profile.buildSettings(c.flags, c.dsn)
			if c.lockedSetting != "" {
				require.ErrorIs(t, err, ErrUnsupportedServer)
				require.ErrorContains(t, err, c.lockedSetting+" is locked")
				return
			}
			require.NoError(t, err)
			require.Equal(t, c.expected, settings)
		})
	}
}

func TestReduceMemoryUseOnlyLowersSettings(t *testing.T) {
	p := profile{
		"max_memory_usage": {value: "0"}, "max_memory_usage_for_user": {value: "0"},
		"max_threads": {value: "'auto(64)'"}, "max_insert_threads": {value: "0"}, "min_insert_block_size_bytes": {value: "1000"},
	}
	settings := Settings{}
	p.reduceMemoryUse(settings)
	require.Empty(t, settings)

	p["max_memory_usage"] = userSetting{value: "400000000"}
	p.reduceMemoryUse(settings)
	require.Equal(t, Settings{"max_threads": "2", "max_insert_threads": "1"}, settings)
}
