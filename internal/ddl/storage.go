package ddl

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/chsink/chsink/internal/sqltext"
)

// Engines and the table settings that the sink depends on.
const (
	MergeTree            = "MergeTree"
	ReplacingMergeTree   = "ReplacingMergeTree"
	Distributed          = "Distributed"
	DeduplicationSetting = "non_replicated_deduplication_window"

	ReplicatedDeduplicationSetting = "replicated_deduplication_window"
	TokenLifetimeSetting           = ReplicatedDeduplicationSetting + "_seconds"
	// PartUUIDsSetting makes every part unique. A replicated table ignores the duplicate of a part that it has already attached.
	PartUUIDsSetting = "assign_part_uuids"
)

// Storage is the SQL text after ENGINE in a CREATE TABLE.
type Storage struct {
	Engine      string
	Args        []string
	PartitionBy string
	PrimaryKey  string
	OrderBy     string
	SampleBy    string
	TTL         string
	Settings    map[string]string
	ShardBy     string // the sharding key, for a shard's local table; not part of the definition
}

// ParseStorage parses an engine clause as the server formats it, with upper-case keywords.
func ParseStorage(text string) Storage {
	tokens, _ := sqltext.Tokenize(text)
	if len(tokens) == 0 {
		return Storage{}
	}
	s := Storage{Engine: tokens[0].Text, Settings: map[string]string{}}
	var args, settings string
	clauses := map[string]*string{
		"PARTITION BY": &s.PartitionBy, "PRIMARY KEY": &s.PrimaryKey, "ORDER BY": &s.OrderBy,
		"SAMPLE BY": &s.SampleBy, "TTL": &s.TTL, "SETTINGS": &settings,
	}
	current, start, depth := &args, tokens[0].End, 0
	for i := 1; i < len(tokens); i++ {
		t := tokens[i]
		// A clause is never empty, so a keyword that directly follows another keyword is a column name.
		if depth += t.DepthChange(); depth > 0 || t.Kind != sqltext.Word || current != &args && t.Start <= start+1 {
			continue
		}
		for keyword, clause := range clauses {
			if strings.HasPrefix(text[t.Start:], keyword+" ") {
				*current = strings.TrimSpace(text[start:t.Start])
				current, start = clause, t.Start+len(keyword)
			}
		}
	}
	*current = strings.TrimSpace(text[start:])
	s.Args = sqltext.SplitList(args)
	for _, setting := range sqltext.SplitList(settings) {
		name, value, _ := strings.Cut(setting, "=")
		s.Settings[strings.TrimSpace(name)] = strings.TrimSpace(value)
	}
	return s
}

func (s Storage) IsReplicated() bool { return strings.HasPrefix(s.Engine, "Replicated") }

func (s Storage) IsReplicatedOrShared() bool { return s.EngineFamily() != s.Engine }

// KeeperArgs returns the engine's Keeper path and replica name, if they are explicit.
func (s Storage) KeeperArgs() []string { return slices.Clip(s.Args[:len(s.Args)-len(s.EngineArgs())]) }

// GetDeduplicationSetting returns the name of the setting for the table's deduplication window.
func (s Storage) GetDeduplicationSetting() string {
	if s.IsReplicatedOrShared() {
		return ReplicatedDeduplicationSetting
	}
	return DeduplicationSetting
}

// EngineFamily returns the engine name without its Replicated or Shared prefix.
func (s Storage) EngineFamily() string {
	return strings.TrimPrefix(strings.TrimPrefix(s.Engine, "Replicated"), "Shared")
}

// IsMergeTree reports whether the engine is in the MergeTree family.
func (s Storage) IsMergeTree() bool { return strings.HasSuffix(s.Engine, MergeTree) }

// EngineArgs returns the engine's arguments without KeeperArgs.
func (s Storage) EngineArgs() []string {
	if s.IsReplicatedOrShared() && len(s.Args) >= 2 && strings.HasPrefix(s.Args[0], "'") {
		return s.Args[2:]
	}
	return s.Args
}

// FormatEngine returns the engine name with its arguments.
func (s Storage) FormatEngine() string {
	if len(s.Args) == 0 {
		return s.Engine
	}
	return s.Engine + "(" + strings.Join(s.Args, ", ") + ")"
}

// diskSettingNames are mutually exclusive.
var diskSettingNames = []string{"storage_policy", "disk"}

// GetDiskSettings returns the setting, if any, that selects the table's disks.
func (s Storage) GetDiskSettings() map[string]string {
	settings := maps.Clone(s.Settings)
	maps.DeleteFunc(settings, func(name, _ string) bool { return !slices.Contains(diskSettingNames, name) })
	return settings
}

// WithDisksOf returns s with the disk settings of other, unless s has disk settings.
func (s Storage) WithDisksOf(other Storage) Storage {
	if len(s.GetDiskSettings()) > 0 {
		return s
	}
	return s.WithSettings(other.GetDiskSettings())
}

// UnsortedStorage is the storage for a table that is only scanned in full.
var UnsortedStorage = Storage{Engine: MergeTree, OrderBy: "tuple()"}

// UsesInKey reports whether a key or an engine argument references column, which then cannot be altered.
func (s Storage) UsesInKey(column string) bool {
	return slices.Contains(sqltext.ListColumnNames(s.OrderBy+", "+s.PartitionBy+", "+s.ShardBy+", "+strings.Join(s.Args, ", ")), column)
}

func (s Storage) WithSetting(name, value string) Storage {
	return s.WithSettings(map[string]string{name: value})
}

// WithSettings returns a copy of s with the added settings.
func (s Storage) WithSettings(added map[string]string) Storage {
	settings := map[string]string{}
	maps.Copy(settings, s.Settings)
	maps.Copy(settings, added)
	s.Settings = settings
	return s
}

func (s Storage) String() string {
	return s.FormatEngine() + formatClause("PARTITION BY", s.PartitionBy) + formatClause("PRIMARY KEY", s.PrimaryKey) +
		formatClause("ORDER BY", s.OrderBy) + formatClause("SAMPLE BY", s.SampleBy) + formatClause("TTL", s.TTL) + formatSettingsClause(s.Settings)
}

// FormatKey formats expressions as a sorting or partition key.
func FormatKey(expressions []string) string {
	switch len(expressions) {
	case 0:
		return "tuple()"
	case 1:
		return expressions[0]
	}
	return "(" + strings.Join(expressions, ", ") + ")"
}

// IsKeyPrefix reports whether key starts with the expressions of prefix.
func IsKeyPrefix(prefix, key string) bool {
	count, expressions := len(sqltext.SplitList(prefix)), sqltext.SplitList(key)
	return count <= len(expressions) && sqltext.EqualExpressions(prefix, FormatKey(expressions[:count]))
}

func formatClause(keyword, text string) string {
	if text == "" {
		return ""
	}
	return " " + keyword + " " + text
}

func formatSettingsClause(settings map[string]string) string {
	return formatClause("SETTINGS", sqltext.JoinFunc(slices.Sorted(maps.Keys(settings)), func(name string) string {
		return name + " = " + settings[name]
	}))
}

// IndexKey returns the key of the sparse primary index.
func (s Storage) IndexKey() string { return cmp.Or(s.PrimaryKey, s.OrderBy) }

// FormatSortingKey returns the comma-separated expressions of the sorting key, without sort directions.
func (s Storage) FormatSortingKey() string {
	if len(sqltext.SplitList(s.OrderBy)) == 0 { // all rows have the same key
		return "''"
	}
	return sqltext.JoinFunc(sqltext.SplitList(s.OrderBy), func(expr string) string {
		expr, _, _ = sqltext.CutAtKeyword(expr, "ASC", "DESC", "asc", "desc")
		return expr
	})
}

// ListSortingColumns returns the names of the sorting key's expressions that are plain columns.
func (s Storage) ListSortingColumns() (names []string) {
	for _, expr := range sqltext.SplitList(s.OrderBy) {
		if name, ok := sqltext.ParseColumnName(expr); ok {
			names = append(names, name)
		}
	}
	return names
}

// KeepsAllRows reports whether neither the engine nor a TTL ever removes a row.
func (s Storage) KeepsAllRows() bool { return s.EngineFamily() == MergeTree && s.TTL == "" }

// ParseLocalTable returns the shards' local table, if the engine is Distributed.
func (s Storage) ParseLocalTable() (sqltext.TableName, bool) {
	return sqltext.TableName{Database: s.ParseNameArg(1), Name: s.ParseNameArg(2)}, s.Engine == Distributed
}

// ParseNameArg returns the engine's argument at index i unquoted, or "" unless the argument is a single token.
func (s Storage) ParseNameArg(i int) string {
	if i < len(s.Args) {
		if tokens, _ := sqltext.Tokenize(s.Args[i]); len(tokens) == 1 {
			return tokens[0].Text
		}
	}
	return ""
}

func (s Storage) IsPartitioned() bool { return len(sqltext.SplitList(s.PartitionBy)) > 0 }

// CombinesRows reports whether merges combine rows that have the same sorting key.
func (s Storage) CombinesRows() bool { return s.IsMergeTree() && s.EngineFamily() != MergeTree }
