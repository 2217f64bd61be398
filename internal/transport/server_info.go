package transport

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/ClickHouse/clickhouse-go/v2"

	"github.com/chsink/chsink/internal/report"
	"github.com/chsink/chsink/internal/sqltext"
)

// Server describes a host and the user's profile there.
type Server struct {
	Version          Version
	TimeZone         string // the default time zone: session_timezone, or else the server's
	IsCloud          bool
	DatabaseEngines  map[string]string // by name, for the databases that replicate DDL
	OverHTTP         bool
	SingleConnection bool     // max_open_conns is 1, so independent statements run sequentially
	CoreCount        int      // the user's max_threads; 0 if unknown
	ProbeCache       sync.Map // results of probes that other packages run once per server
	profile          profile
	patchLevel       int // the third number of the version
}

// CheckProfile returns an error that names the locked settings which prevent a statement with one of flagSets.
func (s *Server) CheckProfile(flagSets ...StatementFlags) error {
	for _, flags := range flagSets {
		if _, err := s.profile.buildSettings(flags, nil); err != nil {
			return err
		}
	}
	return nil
}

// BuildStandardSQLSettings returns the settings that give a caller's query standard SQL semantics, on one server or on several shards.
func (s *Server) BuildStandardSQLSettings(sharded bool) Settings {
	settings := maps.Clone(standardSQLSettings)
	for _, group := range settingGroups {
		if sharded && group.requiredBy == AcrossShards {
			maps.Copy(settings, group.values)
		}
	}
	maps.DeleteFunc(settings, func(name, _ string) bool { _, known := s.profile[name]; return !known })
	return settings
}

// serverInfoQuery returns one row, so that no result limit can truncate the result.
var serverInfoQuery = "SELECT version(), timezone(), queryID(), " +
	"toJSONString(groupArray(arrayConcat([name, value, toString(readonly), ifNull(min, ''), ifNull(max, '')], COLUMNS('^disallowed_values$')))), " +
	"ifNull((SELECT toJSONString(mapFromArrays(groupArray(name), groupArray(engine))) FROM system.databases WHERE engine IN ('Replicated', 'Shared')), '{}') " +
	"FROM system.settings WHERE name IN (" + sqltext.QuoteLiterals(slices.Concat(slices.Sorted(maps.Keys(CollectAllSettings())), memoryLimitSettings, []string{"cloud_mode", "max_threads"})) + ")"

// loadServerInfo queries the server's version and the user's profile. It sends the DSN's settings, so that a misspelled setting
// fails here, and a token and queryID, to check that they reach the server.
func (h *host) loadServerInfo(ctx context.Context, queryID string) error {
	settings := Settings{}
	maps.Copy(settings, h.config.settings)
	for _, group := range settingGroups {
		if group.requiredBy&(serverInfo|anyStatement) != 0 {
			maps.Copy(settings, group.values)
		}
	}
	settings[tokenSetting] = queryID
	rows, err := h.send(ctx, Request{SQL: serverInfoQuery, ID: queryID, Flags: serverInfo}, settings)
	switch code := GetErrorCode(err); {
	case code == CodeUnknownSetting:
		return fmt.Errorf("a key of the DSN is neither a connection option nor a setting of this server; check its spelling: %w", err)
	case code == codeSettingLocked || code == codeReadOnly:
		return newLockedProfileError(err)
	case err != nil:
		return err
	}
	server, err := parseServerInfo(rows, queryID)
	if err == nil {
		err = server.CheckProfile(SystemQuery, Insert)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", h.addr, err)
	}
	server.SingleConnection, server.OverHTTP = h.config.options.MaxOpenConns == 1, h.config.options.Protocol == clickhouse.HTTP
	h.server.Store(server)
	return nil
}

var errParametersStripped = fmt.Errorf("%w: query ids, settings and deduplication tokens do not reach the server, so a retry could lose or duplicate rows; "+
	"make the proxy forward every URL parameter unchanged (chproxy does not), or bypass the proxy", ErrUnsupportedServer)

func parseServerInfo(rows Rows, queryID string) (*Server, error) {
	var settings [][]string
	var databases map[string]string
	if len(rows) != 1 || len(rows[0]) != 5 || json.Unmarshal([]byte(rows[0][3]), &settings) != nil || json.Unmarshal([]byte(rows[0][4]), &databases) != nil {
		return nil, errors.New("the response is not from ClickHouse; check the port and http_path")
	}
	server := &Server{TimeZone: rows[0][1], DatabaseEngines: databases, profile: profile{}}
	if _, err := fmt.Sscanf(rows[0][0], "%d.%d.%d", &server.Version.Year, &server.Version.Month, &server.patchLevel); err != nil {
		return nil, fmt.Errorf("%w: cannot parse the server version %q", ErrUnsupportedServer, rows[0][0])
	}
	if err := server.Version.checkSupported(); err != nil {
		return nil, err
	}
	server.IsCloud = slices.ContainsFunc(settings, func(s []string) bool { return len(s) > 1 && s[0] == "cloud_mode" && s[1] == "1" })
	for _, s := range settings {
		if len(s) >= 5 {
			sufficient := mayBeStricter(s[0], s[1]) && (server.IsCloud || server.Supports(waitsForActive))
			server.profile[s[0]] = userSetting{value: s[1], locked: s[2] != "0", min: s[3], max: s[4], disallowed: s[5:], sufficient: sufficient}
		}
	}
	if rows[0][2] != queryID || server.profile[tokenSetting].value != queryID {
		return nil, errParametersStripped
	}
	server.CoreCount, _ = strconv.Atoi(strings.Trim(server.profile["max_threads"].value, "'auto()")) // 8, or auto(8)
	return server, nil
}

// ErrUnsupportedServer reports a server, profile or proxy on which a guarantee cannot hold.
var ErrUnsupportedServer = report.NewSentinel("unsupported ClickHouse server")

type Version struct{ Year, Month int }

var minSupportedVersion = Version{25, 8}

func (v Version) AtLeast(other Version) bool {
	return v.Year > other.Year || v.Year == other.Year && v.Month >= other.Month
}

func (v Version) String() string { return fmt.Sprintf("%d.%d", v.Year, v.Month) }

func (v Version) checkSupported() error {
	if v.AtLeast(minSupportedVersion) {
		return nil
	}
	return fmt.Errorf("%w: the version is %s; upgrade to %s or later", ErrUnsupportedServer, v, minSupportedVersion)
}

// Feature is a behaviour that only some of the supported releases have.
type Feature int

const (
	WideDates        Feature = iota // Date32 and DateTime64 hold the years 0001 to 9999, not only 1900 to 2299
	DurableReplace                  // the parts that REPLACE PARTITION removed do not reappear after a restart
	CopyWithSettings                // CREATE TABLE … AS keeps the engine when a SETTINGS clause follows
	ChecksDimensions                // an AggregatingMergeTree needs ddl.DimensionsSetting for a plain column outside its sorting key
	waitsForActive                  // alter_sync = 3 waits for the active replicas
)

// minVersions has the first release known to have each feature. All other version differences are avoided by portable SQL,
// and by sending only the settings that a server supports.
var minVersions = map[Feature]Version{
	WideDates:        {26, 7},
	DurableReplace:   {26, 6},
	CopyWithSettings: {26, 7},
	ChecksDimensions: {26, 7},
	waitsForActive:   {26, 10},
}

func (s *Server) Supports(f Feature) bool { return s.Version.AtLeast(minVersions[f]) }

// SupportsReplacePartition reports whether the user can publish a partition by REPLACE PARTITION.
func (s *Server) SupportsReplacePartition() bool {
	return s.Supports(DurableReplace) && s.CheckProfile(Replace) == nil
}

// dropPartitionFixes has, for each release before 26.1, the first patch level in which DROP PARTITION on a replicated table keeps the
// parts that later statements attach. 25.9 has none.
var dropPartitionFixes = map[Version]int{{25, 8}: 15, {25, 10}: 5, {25, 11}: 7, {25, 12}: 4}

// CheckReplicatedStaging returns an error if a staged commit could lose rows on this server's replicated tables.
func (s *Server) CheckReplicatedStaging() error {
	patchLevel, isFixed := dropPartitionFixes[s.Version]
	if s.IsCloud || s.Version.AtLeast(Version{26, 1}) || isFixed && s.patchLevel >= patchLevel { // Cloud has other engines and patch levels
		return nil
	}
	return fmt.Errorf("%w: in version %s.%d, DROP PARTITION on a replicated table can remove parts that were attached after it; "+
		"upgrade to 25.8.15, 25.10.5, 25.11.7, 25.12.4 or 26.1", ErrUnsupportedServer, s.Version, s.patchLevel)
}
