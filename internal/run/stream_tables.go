package run

import (
	"context"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/chsink/chsink/internal/report"
	"github.com/chsink/chsink/internal/schema"
)

// maxRetainedSchemas is how many of a table's latest schemas stay writable after a commit.
const maxRetainedSchemas = 64

// hasStagedChanges reports whether a stream's commit has to publish the table.
func (t *table) hasStagedChanges() bool {
	return t.staged != nil && (t.getStats().RowCount > 0 || t.staged.Stages[0].Truncates)
}

// removeTable makes the next write declare an unwritten table again. Its stage is dropped when the run ends.
func (r *Run) removeTable(name string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.tablesByName, name)
	r.declaredTables = slices.DeleteFunc(r.declaredTables, func(t *table) bool { return t.name == name })
}

// Declare adds a table to the stream, or changes its schema.
func (s *Stream) Declare(ctx context.Context, d *schema.Declaration) error {
	return s.withOpenRun(ctx, func(ctx context.Context, r *Run) error {
		t := r.getOrAddTable(d.Name, d.Mode)
		return t.withExclusiveAccess(ctx, func(ctx context.Context) error {
			if earlier := s.getDeclarations(d.Name); len(earlier) > 0 && d.CheckRedeclaration(earlier[0]) != nil {
				return fmt.Errorf("%w: in a stream, declaring a table again may change only Schema, Columns and OnReject; reopen the stream", report.ErrInvalidTable)
			}
			err := t.declare(ctx, d, false)
			if err == nil {
				s.addDeclaration(d)
			}
			return err
		})
	})
}

func (s *Stream) getDeclarations(name string) []*schema.Declaration {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.declarations[name]
}

func (s *Stream) addDeclaration(d *schema.Declaration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	retained, renames := slices.Clone(s.declarations[d.Name]), d.Renames()
	if retained == nil {
		s.tableNames = append(s.tableNames, d.Name)
	}
	for i, earlier := range retained {
		retained[i] = earlier.WithRenames(renames)
	}
	retained = append(slices.DeleteFunc(retained, d.HasSameSchema), d)
	s.declarations[d.Name] = retained[max(0, len(retained)-maxRetainedSchemas):]
}

// ensureTable declares the stream's table name in r. If batchSchema is set, r also gets the declaration that it matches,
// so that a batch matches the same declaration before and after a commit.
func (s *Stream) ensureTable(ctx context.Context, r *Run, name string, batchSchema *arrow.Schema) (*table, error) {
	declarations := s.getDeclarations(name)
	if declarations == nil {
		return nil, report.WrapTableError(name, fmt.Errorf("%w: pass it to Stream, or call the stream's EnsureSchema", report.ErrUnknownTable))
	}
	matching := declarations[len(declarations)-1]
	if len(declarations) > 1 && batchSchema != nil {
		if i := chooseDeclaration(declarations, batchSchema); i >= 0 {
			matching = declarations[i]
		}
	}
	t, isDeclared := r.getOrAddTable(name, matching.Mode), false
	if err := t.columnLock.withLock(ctx, shared, func() error { isDeclared = t.hasDeclaration(matching); return nil }); isDeclared || err != nil {
		return t, err
	}
	return t, t.withExclusiveAccess(ctx, func(ctx context.Context) error {
		if current := s.getDeclarations(name); t.encoders == nil {
			if err := t.declare(ctx, current[len(current)-1], true); err != nil {
				return err
			}
		}
		if t.hasDeclaration(matching) {
			return nil
		}
		flattened := matching.FlattenNested(t.destination.Definition().Columns)
		required, err := r.inspector.FindTombstoneRequirements(ctx, flattened, t.destination.Definition())
		if err == nil {
			t.encoders = t.encoders.withDeclaration(flattened, required)
		}
		return err
	})
}

func (t *table) hasDeclaration(d *schema.Declaration) bool {
	return t.encoders != nil && slices.ContainsFunc(t.encoders.declarations, func(known *schema.Declaration) bool { return known == d || known.HasSameSchema(d) })
}
