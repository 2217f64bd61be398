package schema

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/report"
	"github.com/chsink/chsink/internal/sqltext"
	"github.com/chsink/chsink/internal/validate"
)

// DeduplicationWindow is the deduplication window, in parts, of the tables that the sink creates. A block makes one part per partition.
const DeduplicationWindow = 10_000

var (
	supportedEngines = []string{
		ddl.MergeTree, ddl.ReplacingMergeTree, "SummingMergeTree", "AggregatingMergeTree", "CollapsingMergeTree",
		"VersionedCollapsingMergeTree", "CoalescingMergeTree", "GraphiteMergeTree",
	}
	// unsafeKeyNames lose their quotes in the stored definition, after which the server may fail to restart.
	unsafeKeyNames     = []string{"true", "false", "inf", "nan", "infinity", "not"}
	ttlActionPattern   = regexp.MustCompile(`(?is)\s(WHERE|GROUP)\s.*`)
	settingNamePattern = regexp.MustCompile(`^[a-z][a-z0-9_]*$`)
)

// parseLayout sets DeclaredStorage, DeclaredEngine and Storage from Layout.
func (d *Declaration) parseLayout(problems *report.Problems) {
	layout := d.Layout
	name, args, _ := strings.Cut(layout.Engine, "(")
	d.DeclaredEngine.Engine = strings.TrimSpace(name)
	if args != "" {
		d.DeclaredEngine.Args = sqltext.SplitList("(" + args)
		if err := checkSingleExpression(layout.Engine); err != nil || !strings.HasSuffix(strings.TrimSpace(args), ")") {
			problems.Addf("Layout.Engine %q must be one engine with its arguments, and nothing else", layout.Engine)
		}
	}
	declared := ddl.Storage{Engine: d.DeclaredEngine.EngineFamily(), Args: d.DeclaredEngine.EngineArgs(), TTL: layout.TTL, Settings: map[string]string{}}
	declared.OrderBy = d.parseKey("Layout.OrderBy", layout.OrderBy, problems)
	declared.PrimaryKey = d.parseKey("Layout.PrimaryKey", layout.PrimaryKey, problems)
	if layout.PartitionBy != "" {
		declared.PartitionBy = d.parseKey("Layout.PartitionBy", []string{layout.PartitionBy}, problems)
	}
	if layout.ShardBy != "" {
		declared.ShardBy = d.parseKey("Layout.ShardBy", []string{layout.ShardBy}, problems)
	}
	if layout.TTL != "" {
		if err := sqltext.CheckExpression(layout.TTL); err != nil {
			problems.Addf("Layout.TTL %q: %v", layout.TTL, err)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(layout.Settings)) {
		value, ok := formatSettingValue(layout.Settings[name])
		if !ok || !settingNamePattern.MatchString(name) {
			problems.Addf("Layout.Settings[%q] must have a plain name and a string, number or bool value", name)
		}
		declared.Settings[name] = value
	}
	d.DeclaredStorage, d.Storage = declared, d.applyStorageDefaults(declared)
}

func (d *Declaration) applyStorageDefaults(s ddl.Storage) ddl.Storage {
	if d.Traits.UsesReplacingEngine {
		s.Engine = cmp.Or(s.Engine, ddl.ReplacingMergeTree)
		if len(s.Args) == 0 {
			s.Args = sqltext.SplitList(sqltext.QuoteIdents(d.Traits.EngineArgs))
		}
	}
	s.Engine = cmp.Or(s.Engine, ddl.MergeTree)
	s.OrderBy = cmp.Or(s.OrderBy, ddl.FormatKey(sqltext.SplitList(sqltext.QuoteIdents(d.PrimaryKey))))
	if _, isDeclared := s.Settings[ddl.DeduplicationSetting]; !isDeclared && d.Traits.NeedsWindow {
		s = s.WithSetting(ddl.DeduplicationSetting, strconv.Itoa(DeduplicationWindow))
	}
	return s
}

// parseKey formats items as a key expression. An item is a field name if that field exists, and otherwise SQL.
func (d *Declaration) parseKey(parameter string, items []string, problems *report.Problems) string {
	if len(items) == 0 {
		return ""
	}
	var expressions []string
	for _, item := range items {
		if d.Schema != nil && d.Schema.HasField(item) {
			expressions = append(expressions, sqltext.QuoteIdent(item))
		} else if err := sqltext.CheckExpression(item); err != nil {
			problems.Addf("%s %q is neither a field nor an expression: %v", parameter, item, err)
		} else {
			expressions = append(expressions, sqltext.SplitList(item)...)
		}
	}
	return ddl.FormatKey(expressions)
}

func formatSettingValue(value any) (string, bool) {
	switch v := reflect.ValueOf(value); {
	case v.Kind() == reflect.String:
		return sqltext.QuoteLiteral(v.String()), true
	case v.Kind() == reflect.Bool:
		return map[bool]string{false: "0", true: "1"}[v.Bool()], true
	case v.CanInt() && v.Type().PkgPath() != "time":
		return fmt.Sprint(v.Int()), true
	case v.CanUint():
		return fmt.Sprint(v.Uint()), true
	case v.CanFloat():
		return strconv.FormatFloat(v.Float(), 'f', -1, v.Type().Bits()), true
	}
	return "", false
}

// findNonNullableColumns returns the names that Storage uses in a clause where the server does not accept a Nullable column.
func (d *Declaration) findNonNullableColumns() map[string]bool {
	expressions := sqltext.SplitList(d.Storage.TTL)
	for i, rule := range expressions {
		expressions[i] = ttlActionPattern.ReplaceAllString(rule, "")
	}
	if strings.Trim(d.DeclaredStorage.Settings["allow_nullable_key"], "'") != "1" {
		expressions = slices.Concat(expressions, sqltext.SplitList(d.Storage.OrderBy), sqltext.SplitList(d.Storage.PartitionBy))
	}
	if d.Storage.Engine != "SummingMergeTree" && d.Storage.Engine != "CoalescingMergeTree" {
		expressions = append(expressions, d.Storage.Args...)
	}
	names := map[string]bool{}
	for _, expr := range append(expressions, d.Storage.ShardBy) {
		if !HandlesNull(expr) {
			for _, name := range sqltext.ListColumnNames(expr) {
				names[name] = true
			}
		}
	}
	return names
}

func (d *Declaration) validateLayout(problems *report.Problems) {
	if d.Unmanaged {
		return
	}
	s := d.Storage
	switch {
	case !slices.Contains(supportedEngines, s.Engine):
		problems.Addf("Layout.Engine %q is not one of %s", s.Engine, strings.Join(supportedEngines, ", "))
	case s.Engine != ddl.MergeTree && len(sqltext.SplitList(s.OrderBy)) == 0 && !d.Traits.UsesReplacingEngine:
		problems.Addf("%s with an empty sorting key would collapse the table to one row; set PrimaryKey or Layout.OrderBy", s.Engine)
	}
	if !ddl.IsKeyPrefix(s.PrimaryKey, s.OrderBy) {
		problems.Addf("Layout.PrimaryKey %s is not a prefix of the sorting key %s", s.PrimaryKey, s.OrderBy)
	}
	for _, expr := range slices.Concat(sqltext.SplitList(d.DeclaredStorage.OrderBy), sqltext.SplitList(s.PartitionBy), sqltext.SplitList(s.ShardBy)) {
		if name, isColumn := sqltext.ParseColumnName(expr); isColumn {
			if _, ok := d.FindField(name); !ok && !hasColumn(d.ModeColumns, name) {
				problems.Addf("Layout names %q, which is not a field of the schema", name)
			}
		}
	}
	for _, f := range d.Fields {
		if slices.Contains(unsafeKeyNames, strings.ToLower(f.Name)) && s.UsesInKey(f.Name) {
			problems.Addf("key column %q would lose its quotes in the stored definition, which can stop the server from restarting; rename the field", f.Name)
		}
	}
	if s.ShardBy != "" && d.MatchesByKey() {
		*problems = append(*problems, validate.CheckShardingKey(s.ShardBy, d.PrimaryKey, "set a Layout.ShardBy that depends only on the PrimaryKey")...)
	}
	if len(d.PrimaryKey) > 0 || !d.Traits.IsKeyed {
		modeProblems, _ := d.Mode.CheckTable(d, TableDefinition{Columns: d.NewColumns(), Storage: s}, "omit Layout.Engine and Layout.OrderBy")
		*problems = append(*problems, modeProblems...)
	}
}
