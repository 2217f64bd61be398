package chtype

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestLoadZoneAndColumnZone(t *testing.T) {
	for _, c := range []struct {
		name, offset string
		isColumnZone bool
	}{
		{"", "+00:00", false}, {"Z", "+00:00", false}, {"utc", "+00:00", false}, {"00:00", "+00:00", false}, {"etc/utc", "+00:00", false},
		{"Etc/UTC", "+00:00", true}, {"GMT+0", "+00:00", true}, {"GMT0", "+00:00", true}, {"+0530", "+05:30", false}, {"-03", "-03:00", false},
		{"UTC+8", "+08:00", false}, {"GMT+08:00", "+08:00", false}, {"gmt-0930", "-09:30", false}, {"Etc/GMT-8", "+08:00", true},
		{"Etc/GMT+12", "-12:00", true}, {"Etc/GMT+13", "-13:00", false}, {"Fixed/UTC-05:30:00", "-05:30", true}, {"Asia/Tokyo", "+09:00", true},
	} {
		zone, err := LoadZone(c.name)
		require.NoError(t, err, c.name)
		assert.Equal(t, c.offset, time.Unix(0, 0).In(zone).Format("-07:00"), c.name)
		assert.Equal(t, map[bool]string{true: c.name, false: "UTC"}[c.isColumnZone], ChooseColumnZone(c.name), c.name)
	}
	for _, name := range []string{"Local", "Mars/Olympus", "+24:00", "UTC8", "8", "+05:60"} {
		_, err := LoadZone(name)
		assert.ErrorContains(t, err, "lacks the rules", name)
	}
}

func TestResolveWallClockAtZoneTransitions(t *testing.T) {
	const secondsPerDay = 24 * 60 * 60
	for name, day := range map[string]string{
		"America/New_York": "2026-03-08", "Europe/Dublin": "2026-10-25", "Australia/Lord_Howe": "2026-04-05", "Pacific/Apia": "2011-12-30",
		"Pacific/Auckland": "2026-04-05", "America/Los_Angeles": "2026-11-01",
	} {
		zone, err := time.LoadLocation(name)
		require.NoError(t, err)
		middle, err := time.Parse(time.DateOnly, day)
		require.NoError(t, err)
		first := map[int64]int64{}
		for instant := middle.Unix() + 3*secondsPerDay; instant > middle.Unix()-3*secondsPerDay; instant -= 900 {
			first[instant+GetUTCOffset(zone, instant)] = instant
		}
		for wall := middle.Unix() - secondsPerDay; wall < middle.Unix()+2*secondsPerDay; wall += 900 {
			actual, skippedSeconds := ResolveWallClock(zone, wall)
			expected, exists := first[wall]
			require.Equal(t, exists, skippedSeconds == 0, "%s at %d", name, wall)
			if exists {
				require.Equal(t, expected, actual, "%s at %d", name, wall)
			}
		}
	}
}
