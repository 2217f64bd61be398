package schema

// A run that rebuilds a table inherits from the live table every property that the declaration omits.
//
// Invariants:
//   - The schema determines the ordinary columns and their types. A live column without a field is inherited if the server
//     fills the column from an expression, and is dropped otherwise.
//   - An expression that reads a dropped column is dropped too. If the expression is a TTL, the run fails instead.
//   - The disks and the deduplication window are inherited under Layout.DropUndeclared too.

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/chsink/chsink/internal/chtype"
	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/report"
	"github.com/chsink/chsink/internal/sqltext"
)

// inheritance holds the parts of a live definition that InheritDefinition cannot store in Fields and Storage.
type inheritance struct {
	declared           *Declaration // the receiver of InheritDefinition
	declaredNormalized ddl.Storage  // declared.Storage as the server formats it

	normalized   ddl.Storage // the storage with the inherited clauses, as the server formats it
	columns      ddl.Columns
	predecessors map[string]string // maps a column to the previous column of the live table, or to ""
	extras       ddl.DefinitionExtras
	descriptions []string // a description of each inherited part of the definition
}

// inheritor holds the state of one call of InheritDefinition.
type inheritor struct {
	*Declaration             // the result
	live           ddl.Table // the live table, with the renames applied to its columns
	renames        ddl.Renames
	droppedColumns []string // the live columns that the new table lacks
	expressions    []string // the inherited expressions
	problems       report.Problems
}

// InheritDefinition returns d completed from live. normalized is d.Storage as the server formats it.
// With hasViews, no column of the live table becomes Nullable until a NULL is written.
func (d *Declaration) InheritDefinition(live ddl.Table, normalized ddl.Storage, hasViews bool) (*Declaration, error) {
	completed := *d
	completed.Fields, completed.ModeColumns = slices.Clone(d.Fields), slices.Clone(d.ModeColumns)
	completed.inherited = inheritance{declared: d, declaredNormalized: normalized, normalized: normalized}
	if !live.Exists {
		return &completed, nil
	}
	in := inheritor{Declaration: &completed, live: live, renames: d.Renames().FilterPending(live.Columns)}
	in.live.Columns = ddl.ColumnChange{Rename: in.renames}.Apply(live.Columns)
	if live.Storage.IsMergeTree() {
		in.inheritSettings()
	}
	if !d.Layout.DropUndeclared {
		in.inheritColumns()
		in.inheritElements()
		if live.Storage.IsMergeTree() {
			in.inheritKeys()
			in.inheritTTL()
		}
	}
	in.preserveTypeModifiers(hasViews)
	return &completed, in.problems.Err(report.ErrSchemaMismatch)
}

// findDroppedColumn returns a dropped column that expr reads, or "".
func (in *inheritor) findDroppedColumn(expr string) string {
	for _, name := range in.droppedColumns {
		if sqltext.ReadsColumn(expr, name, false) {
			return name
		}
	}
	return ""
}

// inheritExpression returns expr under the new column names, or "" if expr reads a dropped column.
func (in *inheritor) inheritExpression(description, expr string) string {
	expr = in.renames.RewriteExpression(expr)
	if len(sqltext.SplitList(expr)) == 0 || in.findDroppedColumn(expr) != "" {
		return ""
	}
	in.expressions = append(in.expressions, expr)
	in.recordItem(description, expr)
	return expr
}

// recordItem adds description and text to the inherited items unless text is empty, and returns text.
func (in *inheritor) recordItem(description, text string) string {
	if text != "" {
		in.inherited.descriptions = append(in.inherited.descriptions, description+" "+text)
	}
	return text
}

// updateStorage applies update to both Storage and the normalized storage.
func (in *inheritor) updateStorage(update func(*ddl.Storage)) {
	update(&in.Storage)
	update(&in.inherited.normalized)
}

func (in *inheritor) inheritSettings() {
	settings, disks := map[string]string{}, in.live.Storage.GetDiskSettings()
	if in.DeclaredStorage.Settings[ddl.DeduplicationSetting] == "" && !in.Layout.DropUndeclared { // a rebuild adds no deduplication window
		in.updateStorage(func(s *ddl.Storage) {
			s.Settings = maps.Clone(s.Settings)
			delete(s.Settings, ddl.DeduplicationSetting)
		})
	}
	for _, name := range slices.Sorted(maps.Keys(in.live.Storage.Settings)) {
		value := in.live.Storage.Settings[name]
		_, isDeclared := in.DeclaredStorage.Settings[name]
		_, isDisk := disks[name]
		isWindow := name == ddl.DeduplicationSetting || name == ddl.ReplicatedDeduplicationSetting
		switch {
		case isDeclared, isDefaultSetting(name, value):
		case isDisk && len(in.DeclaredStorage.GetDiskSettings()) > 0, isWindow && in.DeclaredStorage.Settings[ddl.DeduplicationSetting] != "":
		case isDisk, isWindow, !in.Layout.DropUndeclared:
			settings[name] = value
			if !isWindow {
				in.recordItem("setting", name)
			}
		}
	}
	_, hasNonReplicatedWindow := in.Storage.WithSettings(settings).Settings[ddl.DeduplicationSetting]
	declaresWindow := in.DeclaredStorage.Settings[ddl.DeduplicationSetting]+in.DeclaredStorage.Settings[ddl.ReplicatedDeduplicationSetting] != ""
	if in.live.Storage.IsReplicatedOrShared() && hasNonReplicatedWindow && !declaresWindow { // otherwise the non-replicated setting would override the server's default
		settings[ddl.ReplicatedDeduplicationSetting] = strconv.Itoa(in.live.GetDeduplicationWindow())
	}
	in.updateStorage(func(s *ddl.Storage) { *s = s.WithSettings(settings) })
}

// isDefaultSetting reports whether the server writes the setting into every table's definition.
func isDefaultSetting(name, value string) bool { return name == "index_granularity" && value == "8192" }

func (in *inheritor) inheritColumns() {
	declared := in.NewColumns().IndexByName()
	candidates := slices.DeleteFunc(slices.Clone(in.live.Columns), func(c ddl.Column) bool { return declared[c.Name].Name != "" })
	for count := -1; count != len(in.droppedColumns); { // also drop the columns that depend on a dropped column
		count = len(in.droppedColumns)
		candidates = slices.DeleteFunc(candidates, func(c ddl.Column) bool {
			isDropped := c.DefaultKind == "" || c.DefaultKind == "DEFAULT" && in.OnChange == SyncColumns || in.findDroppedColumn(c.Default) != ""
			if isDropped {
				in.droppedColumns = append(in.droppedColumns, c.Name)
			}
			return isDropped
		})
	}
	in.inherited.columns, in.inherited.predecessors = candidates, map[string]string{}
	previous := ""
	for _, c := range in.live.Columns {
		if !slices.Contains(in.droppedColumns, c.Name) {
			in.inherited.predecessors[c.Name], previous = previous, c.Name
		}
	}
	for _, c := range candidates {
		in.expressions = append(in.expressions, c.Default)
		in.recordItem("column", sqltext.QuoteIdent(c.Name))
	}
	liveColumns := in.live.Columns.IndexByName()
	for i := range in.Fields {
		in.inheritAttributes(&in.Fields[i].Column, liveColumns[in.Fields[i].Name])
	}
	for i := range in.ModeColumns {
		old := liveColumns[in.ModeColumns[i].Name]
		in.inheritAttributes(&in.ModeColumns[i], ddl.Column{Codec: old.Codec, Comment: old.Comment})
	}
}

func (in *inheritor) inheritAttributes(column *ddl.Column, old ddl.Column) {
	name := sqltext.QuoteIdent(column.Name)
	if column.Codec == "" {
		column.Codec = in.recordItem(name, old.Codec)
	}
	if column.Comment == "" && old.Comment != "" {
		column.Comment = old.Comment
		in.recordItem("comment on", name)
	}
	// The field's values replace the expression of a computed column.
	if column.DefaultKind == "" && old.DefaultKind != "" && !old.IsComputed() && in.findDroppedColumn(old.Default) == "" {
		column.DefaultKind, column.Default = old.DefaultKind, old.Default
		in.recordItem(name, old.DefaultKind)
	}
}

// inheritElements inherits the indexes, constraints, projections, remaining column clauses and table comment.
func (in *inheritor) inheritElements() {
	extras := &in.inherited.extras
	extras.ColumnClauses, extras.Comment = map[string]string{}, in.live.Comment
	if extras.Comment != "" {
		in.recordItem("the", "comment")
	}
	for _, element := range in.live.ListTableElements() {
		if body := in.inheritExpression(element.Head, element.Body); body != "" {
			extras.Elements = append(extras.Elements, element.Head+" "+body)
		}
	}
	for _, element := range in.live.ListColumnClauses() {
		name := in.renames.NewName(element.Head)
		if !slices.Contains(in.droppedColumns, name) {
			in.checkTTL("the TTL of column "+sqltext.QuoteIdent(name), element.Body)
			extras.ColumnClauses[name] = in.inheritExpression(sqltext.QuoteIdent(name), element.Body)
		}
	}
}

func (in *inheritor) inheritKeys() {
	old, s := in.live.Storage, &in.inherited.normalized
	if in.DeclaredStorage.PartitionBy == "" {
		partitionBy := in.inheritExpression("PARTITION BY", old.PartitionBy)
		in.updateStorage(func(s *ddl.Storage) { s.PartitionBy = partitionBy })
	}
	if in.DeclaredStorage.OrderBy == "" && len(in.PrimaryKey) == 0 {
		if orderBy := in.inheritExpression("ORDER BY", old.OrderBy); orderBy != "" {
			in.updateStorage(func(s *ddl.Storage) { s.OrderBy = orderBy })
		}
	}
	if in.DeclaredStorage.PrimaryKey == "" && old.PrimaryKey != "" && ddl.IsKeyPrefix(in.renames.RewriteExpression(old.PrimaryKey), s.OrderBy) {
		primaryKey := in.recordItem("PRIMARY KEY", in.renames.RewriteExpression(old.PrimaryKey))
		in.updateStorage(func(s *ddl.Storage) { s.PrimaryKey = primaryKey })
	}
	if slices.ContainsFunc(sqltext.SplitList(s.IndexKey()), func(expr string) bool {
		return sqltext.EqualExpressions(expr, in.renames.RewriteExpression(old.SampleBy))
	}) {
		sampleBy := in.inheritExpression("SAMPLE BY", old.SampleBy)
		in.updateStorage(func(s *ddl.Storage) { s.SampleBy = sampleBy })
	}
	// FullRefresh resets the engine to the mode's default. With another sorting key, the old engine would combine distinct rows.
	args := in.renames.RewriteExpression(strings.Join(old.EngineArgs(), ", "))
	if in.DeclaredStorage.Engine == "" && !in.FullRefresh && old.CombinesRows() && sqltext.EqualExpressions(s.OrderBy, in.renames.RewriteExpression(old.OrderBy)) && in.findDroppedColumn(args) == "" {
		in.recordItem("engine", old.EngineFamily())
		in.expressions = append(in.expressions, args)
		engine := ddl.ParseStorage(old.EngineFamily() + "(" + args + ")")
		in.updateStorage(func(s *ddl.Storage) { s.Engine, s.Args = engine.Engine, engine.Args })
	}
}

func (in *inheritor) inheritTTL() {
	if in.DeclaredStorage.TTL == "" {
		in.checkTTL("the table's TTL", in.live.Storage.TTL)
		ttl := in.inheritExpression("TTL", in.live.Storage.TTL)
		in.updateStorage(func(s *ddl.Storage) { s.TTL = ttl })
	}
}

// checkTTL adds a problem if ttl reads a dropped column. Without the TTL, the table would keep data that has to expire.
func (in *inheritor) checkTTL(description, ttl string) {
	if name := in.findDroppedColumn(in.renames.RewriteExpression(ttl)); name != "" {
		in.problems.Addf("%s reads column %q, which the schema lacks, so the new table would lose that TTL; "+
			"add the field, set another Layout.TTL for the table, or set Layout.DropUndeclared", description, name)
	}
}

// preserveTypeModifiers preserves the non-nullability and time zone of each column that an inherited expression or a view may read.
func (in *inheritor) preserveTypeModifiers(hasViews bool) {
	liveColumns := in.live.Columns.IndexByName()
	for i, f := range in.Fields {
		old, existed := liveColumns[f.Name]
		isRead := hasViews || slices.ContainsFunc(in.expressions, func(expr string) bool { return sqltext.ReadsColumn(expr, f.Name, false) })
		if !existed || !isRead || in.Columns[f.Name].Type != "" {
			continue
		}
		newType := f.Type.WithoutNullable()
		if oldBase := old.Type.Base(); newType.IsTimestamp() && oldBase.IsTimestamp() {
			newType.Zone = oldBase.Zone
		}
		if f.Type.IsNullable() && old.Type.IsNullable() {
			newType, _ = newType.ToNullable()
		}
		in.Fields[i].Type = newType
	}
}

// DiffColumns returns the renames, drops and type changes of a rebuild of live. It omits a new type that casts losslessly to the live type.
func (d *Declaration) DiffColumns(live ddl.Table) ddl.ColumnChange {
	change := ddl.ColumnChange{Rename: d.Renames().FilterPending(live.Columns)}
	rebuilt := d.NewColumns().IndexByName()
	for _, old := range change.Apply(live.Columns) {
		if column, kept := rebuilt[old.Name]; !kept {
			change.Drop = append(change.Drop, old.Name)
		} else if !chtype.IsLosslessCast(old.Type, column.Type) {
			change.Modify = append(change.Modify, column)
		}
	}
	return change
}

// ExplainInherited appends the inherited items to err, an error about the rebuilt table's definition.
func (d *Declaration) ExplainInherited(err error) error {
	if len(d.inherited.descriptions) == 0 {
		return err
	}
	return fmt.Errorf("%w; the new table inherits from the live table [%s]; override those items in Layout or Columns, or set Layout.DropUndeclared",
		err, strings.Join(d.inherited.descriptions, "; "))
}

// CheckInheritanceCurrent returns an error if live has gained a part of its definition that the rebuilt table would have inherited.
func (d *Declaration) CheckInheritanceCurrent(live ddl.Table) error {
	current, err := d.inherited.declared.InheritDefinition(live, d.inherited.declaredNormalized, false)
	if err != nil {
		return fmt.Errorf("%w: the table was altered during the run: %w", report.ErrConflict, err)
	}
	for _, item := range current.inherited.descriptions {
		if !slices.Contains(d.inherited.descriptions, item) {
			return fmt.Errorf("%w: another client added %s to the table during the run, which the new table would lose; abort and run it again", report.ErrConflict, item)
		}
	}
	return nil
}

// InheritedExtras returns the indexes, projections, constraints, column clauses and comment that InheritDefinition copied from the live table.
func (d *Declaration) InheritedExtras() ddl.DefinitionExtras { return d.inherited.extras }

// NormalizedStorage returns the storage clause of a result of InheritDefinition, as the server formats it.
func (d *Declaration) NormalizedStorage() ddl.Storage { return d.inherited.normalized }
