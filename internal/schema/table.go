// Package schema validates a table's declaration, and computes how a table's columns evolve to match the declaration. It sends no query.
package schema

import (
	"context"
	"maps"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/chsink/chsink/internal/convert"
	"github.com/chsink/chsink/internal/ddl"
)

// Table is the caller's declaration before validation. The root package documents its fields.
type Table struct {
	Name                    string
	Schema                  *arrow.Schema // every field that a batch may have; compare Declaration.Schema
	PrimaryKey              []string
	Mode                    Mode
	Layout                  Layout
	Columns                 map[string]Column
	OnChange                OnChange
	FullRefresh             bool
	Unmanaged               bool
	Masks                   bool
	SingleWriter            bool
	AllowPerPartitionCommit bool
	BypassViews             bool
	Checks                  []Check
	OnReject                RejectFunc  `json:"-"`
	QueryColumns            ddl.Columns // the result columns of the source query; nil if the rows come from batches
}

// Layout is the caller's physical layout before validation.
type Layout struct {
	Engine         string
	OrderBy        []string
	PartitionBy    string
	PrimaryKey     []string
	TTL            string
	Settings       map[string]any
	ShardBy        string
	DropUndeclared bool
}

// Column is the caller's override for one field.
type Column struct {
	Type        string
	Codec       string
	Default     string
	Comment     string
	NotNull     bool
	Encoding    string
	RenamedFrom string
}

// RejectFunc receives the invalid rows of a batch, with a cause for each row.
type RejectFunc func(ctx context.Context, rows arrow.RecordBatch, causes []convert.InvalidValue) error

// OnChange is the policy for a schema that differs from the table's columns.
type OnChange int

// The policies, in the order of the root package's SchemaPolicy constants.
const (
	AddColumns OnChange = iota
	SyncColumns
	FailOnChange
	IgnoreChanges
	WidenColumns
)

// AltersTable reports whether the policy allows ALTER TABLE.
func (p OnChange) AltersTable() bool { return p == AddColumns || p == SyncColumns || p == WidenColumns }

// clone copies the slices and maps that the caller may mutate later. Empty slices and Settings become nil, for reflect.DeepEqual.
func (t Table) clone() Table {
	for _, names := range []*[]string{&t.PrimaryKey, &t.Layout.OrderBy, &t.Layout.PrimaryKey} {
		*names = append([]string(nil), *names...)
	}
	t.Checks = append([]Check(nil), t.Checks...)
	t.Columns, t.Layout.Settings = maps.Clone(t.Columns), maps.Clone(t.Layout.Settings)
	if len(t.Layout.Settings) == 0 {
		t.Layout.Settings = nil
	}
	return t
}
