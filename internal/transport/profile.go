package transport

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// userSetting is the user's value of one setting, with the constraints of the user's profile.
type userSetting struct {
	value      string
	locked     bool
	min, max   string // empty for no bound
	disallowed []string
	sufficient bool // value is at least as strict as the sink's value
}

// permitsValue reports whether a query may set the setting to value.
func (s userSetting) permitsValue(value string) bool {
	if strings.EqualFold(value, s.value) {
		return true
	}
	number, _ := strconv.ParseFloat(value, 64)
	minValue, minErr := strconv.ParseFloat(s.min, 64)
	maxValue, maxErr := strconv.ParseFloat(s.max, 64)
	return !s.locked && !slices.Contains(s.disallowed, value) && (minErr != nil || number >= minValue) && (maxErr != nil || number <= maxValue)
}

// profile has the sink's settings that the server supports, by name.
type profile map[string]userSetting

// CollectAllSettings returns every setting that the sink can send, each with one of the values that the sink uses.
func CollectAllSettings() Settings {
	all := Settings{tokenSetting: "", statisticsSetting: "0", progressSetting: "1", progressIntervalSetting: strconv.FormatInt(progressInterval.Milliseconds(), 10)}
	for _, name := range statementSizeSettings {
		all[name] = "2000000"
	}
	for name, maxValue := range computeLowMemorySettings(32_000_000) {
		all[name] = strconv.FormatInt(maxValue, 10)
	}
	for _, group := range slices.Backward(settingGroups) {
		maps.Copy(all, group.values)
	}
	return all
}

// buildSettings returns dsn plus the settings for a statement with flags. Its error names each required setting that is locked.
func (p profile) buildSettings(flags StatementFlags, dsn Settings) (Settings, error) {
	settings := Settings{}
	maps.Copy(settings, dsn)
	var conflicts []string
	for _, group := range settingGroups {
		if (group.requiredBy|group.preferredBy)&(flags|anyStatement) == 0 {
			continue
		}
		for name, value := range group.values {
			current, known := p[name]
			_, inDSN := dsn[name]
			switch {
			case !known, current.sufficient, isStricter(name, current.value), inDSN && group.precedence == suggested:
			case current.permitsValue(value):
				settings[name] = value
			case group.precedence <= fixed && group.requiredBy&(flags|anyStatement) != 0:
				conflicts = append(conflicts, fmt.Sprintf("%s is locked at %q, and must be %q because %s", name, current.value, value, group.reason))
			}
		}
	}
	if conflicts != nil {
		slices.Sort(conflicts)
		return nil, newLockedProfileError(errors.New(strings.Join(slices.Compact(conflicts), "; ")))
	}
	return settings, nil
}

// setDefault adds name = value to settings, unless the DSN sets name or the profile forbids value.
func (p profile) setDefault(settings Settings, name, value string) {
	_, inDSN := settings[name]
	if current, known := p[name]; known && !inDSN && current.permitsValue(value) {
		settings[name] = value
	}
}

func newLockedProfileError(cause error) error {
	return fmt.Errorf("%w: the user's profile is too strict: %w; remove that constraint, or connect as another user", ErrUnsupportedServer, cause)
}

// memoryLimitSettings bound a statement's memory. Zero means unlimited.
var memoryLimitSettings = []string{"max_memory_usage", "max_memory_usage_for_user"}

// defaultSafeMemory is the memory limit from which the server's default block size and thread count are safe.
const defaultSafeMemory = 8 << 30

// MemoryLimit returns the bytes that a statement may use, capped at 8 GiB.
func (s *Server) MemoryLimit() int64 { return s.profile.getMemoryLimit() }

func (p profile) getMemoryLimit() int64 {
	minLimit := int64(defaultSafeMemory)
	for _, name := range memoryLimitSettings {
		if limit := p.getInt(name); limit > 0 {
			minLimit = min(minLimit, limit)
		}
	}
	return minLimit
}

// getInt returns the value of the setting name, or 0 if the value is missing or not an integer.
func (p profile) getInt(name string) int64 {
	n, _ := strconv.ParseInt(strings.Trim(p[name].value, "'auto()"), 10, 64)
	return n
}

// computeLowMemorySettings returns the highest values at which an INSERT SELECT stays within limitBytes. A block that is being
// written takes several times its size, and each thread has buffers for every column.
func computeLowMemorySettings(limitBytes int64) map[string]int64 {
	return map[string]int64{
		"min_insert_block_size_bytes": limitBytes / 16,
		"max_insert_threads":          1,
		"max_threads":                 max(1, limitBytes/(128<<20)),
	}
}

// statisticsSetting lets the planner estimate a condition, at some 750 bytes for each key of an IN: ten times the set itself.
const statisticsSetting = "use_statistics"

// reduceMemoryUse adds the settings that lower the memory use of the sink's own scans and INSERT SELECTs.
func (p profile) reduceMemoryUse(settings Settings) {
	p.setDefault(settings, statisticsSetting, "0")
	if limitBytes := p.getMemoryLimit(); limitBytes < defaultSafeMemory {
		for name, maxValue := range computeLowMemorySettings(limitBytes) {
			if current := p.getInt(name); current == 0 || current > maxValue {
				p.setDefault(settings, name, strconv.FormatInt(maxValue, 10))
			}
		}
	}
}
