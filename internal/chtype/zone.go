package chtype

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

var (
	utcPattern    = regexp.MustCompile(`(?i)^(Z|UT|(Etc/)?(UTC|UCT|GMT0?|Greenwich|Universal|Zulu))?$`)
	offsetPattern = regexp.MustCompile(`(?i)^(Etc/GMT|Fixed/UTC|UTC|GMT|UT)? ?([-+]?)(\d\d?)(?::?([0-5]\d)(?::?([0-5]\d))?)?$`)
	// serverOffsetPattern matches the fixed-offset names that ClickHouse accepts as time zones.
	serverOffsetPattern = regexp.MustCompile(`^((Etc/)?(UTC|UCT|GMT([-+]?0)?|Greenwich|Universal|Zulu)|Etc/GMT([-+]([1-9]|1[0-2])|-1[34])|Fixed/UTC[-+]\d\d:\d\d:\d\d)$`)
)

// LoadZone returns the location for an Arrow or ClickHouse time zone name. An empty name is UTC. A fixed offset needs no time zone database.
func LoadZone(name string) (*time.Location, error) {
	if offset, fixed := parseFixedOffset(name); fixed && offset == 0 {
		return time.UTC, nil
	} else if fixed {
		return time.FixedZone(name, offset), nil
	}
	// "Local" would make the result depend on the client machine.
	if zone, err := time.LoadLocation(name); err == nil && name != "Local" {
		return zone, nil
	}
	return nil, fmt.Errorf("this machine lacks the rules of the zone %q; use an IANA name such as Europe/Paris or, if it is one, import time/tzdata", name)
}

// ChooseColumnZone returns the time zone of a new column for timestamps in the Arrow time zone name.
func ChooseColumnZone(name string) string {
	if _, fixed := parseFixedOffset(name); fixed && !serverOffsetPattern.MatchString(name) {
		return "UTC"
	}
	return name
}

// parseFixedOffset returns the seconds east of UTC, if name is a fixed-offset time zone.
func parseFixedOffset(name string) (seconds int, fixed bool) {
	if utcPattern.MatchString(name) {
		return 0, true
	}
	parts := offsetPattern.FindStringSubmatch(name)
	if parts == nil {
		return 0, false
	}
	for _, part := range parts[3:] {
		n, _ := strconv.Atoi(cmp.Or(part, "0"))
		seconds = 60*seconds + n
	}
	prefix, sign, minutes := parts[1], parts[2], parts[4]
	if seconds >= 24*3600 || sign == "" && (prefix != "" || minutes == "") {
		return 0, false
	}
	if (sign == "-") != strings.EqualFold(prefix, "Etc/GMT") { // IANA's Etc zones have the opposite sign
		seconds = -seconds
	}
	return seconds, true
}

// ListZones returns the time zones of t and of all nested element types.
func (t Type) ListZones() (zones []string) {
	if t.Zone != "" {
		zones = append(zones, t.Zone)
	}
	for _, elem := range t.Elems {
		zones = append(zones, elem.ListZones()...)
	}
	return zones
}

// GetUTCOffset returns the seconds east of UTC of zone at the Unix time seconds.
func GetUTCOffset(zone *time.Location, seconds int64) int64 {
	_, offset := time.Unix(seconds, 0).In(zone).Zone()
	return int64(offset)
}

// ResolveWallClock returns the first instant at which zone's clocks show wall, which time.Date does not guarantee. If a clock change skips
// wall, it returns the instant of the change, and the positive number of seconds by which the clocks then exceed wall.
func ResolveWallClock(zone *time.Location, wall int64) (instant, skippedSeconds int64) {
	const day = 24 * 60 * 60
	// A wall time repeats when clocks are set back, so the earlier offset yields the first instant.
	for _, probeTime := range [...]int64{wall - day, wall, wall + day} {
		if offset := GetUTCOffset(zone, probeTime); GetUTCOffset(zone, wall-offset) == offset {
			return wall - offset, 0
		}
	}
	change, _ := time.Unix(wall-GetUTCOffset(zone, wall-day), 0).In(zone).ZoneBounds()
	return change.Unix(), change.Unix() + GetUTCOffset(zone, change.Unix()) - wall
}
