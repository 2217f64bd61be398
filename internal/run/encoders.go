package run

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/chsink/chsink/internal/convert"
	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/insert"
	"github.com/chsink/chsink/internal/migrate"
	"github.com/chsink/chsink/internal/report"
	"github.com/chsink/chsink/internal/schema"
)

const maxCachedEncoders = 16

// encoders matches batches to the declarations of one table, for one definition of that table. It is replaced, never modified.
type encoders struct {
	declarations    []*schema.Declaration       // oldest first; a block has its declaration's index
	requiredColumns [][]convert.RequiredColumns // indexed by declaration: the values that a delete row must have
	definition      schema.TableDefinition
	cache           *atomic.Pointer[[]cachedEncoder]

	inspector   migrate.Inspector
	warnings    *report.Warnings
	jsonNumbers *convert.JSONNumbers
	keyFormats  *migrate.KeyFormatTracker
}

type cachedEncoder struct {
	batchSchema      *arrow.Schema
	renamedSchema    *arrow.Schema // batchSchema, unless a field has been renamed since
	encoder          *convert.Encoder
	declarationIndex int
}

// newEncoders returns encoders without a declaration. first supplies the key formats that were already compared with the stored keys.
func newEncoders(in migrate.Inspector, first *schema.Declaration, definition schema.TableDefinition, warnings *report.Warnings) *encoders {
	return &encoders{definition: definition, inspector: in, warnings: warnings, jsonNumbers: new(convert.JSONNumbers), keyFormats: migrate.NewKeyFormatTracker(in, first, definition)}
}

func (e *encoders) getLatest() *schema.Declaration { return e.declarations[len(e.declarations)-1] }

func (e *encoders) withDefinition(definition schema.TableDefinition) *encoders {
	next := *e
	next.definition, next.cache = definition, new(atomic.Pointer[[]cachedEncoder])
	return &next
}

func (e *encoders) withRenames(renames ddl.Renames) *encoders {
	if len(renames) == 0 {
		return e
	}
	next := e.withDefinition(e.definition)
	next.declarations, next.requiredColumns = nil, make([][]convert.RequiredColumns, len(e.requiredColumns))
	for i, d := range e.declarations {
		next.declarations = append(next.declarations, d.WithRenames(renames))
		for _, required := range e.requiredColumns[i] {
			required.Columns = slices.Clone(required.Columns)
			for j, name := range required.Columns {
				required.Columns[j] = renames.NewName(name)
			}
			next.requiredColumns[i] = append(next.requiredColumns[i], required)
		}
	}
	return next
}

// withDeclaration adds d, unless it repeats the latest declaration.
func (e *encoders) withDeclaration(d *schema.Declaration, required []convert.RequiredColumns) *encoders {
	next := e.withDefinition(e.definition)
	if len(e.declarations) == 0 || !d.HasSameSchema(e.getLatest()) {
		next.declarations, next.requiredColumns = append(slices.Clip(e.declarations), d), append(slices.Clip(e.requiredColumns), required)
	}
	return next
}

func (e *encoders) newSpec(declarationIndex int) convert.Spec {
	spec := schema.NewEncoderSpec(e.declarations[declarationIndex], e.definition, e.inspector.Policy)
	spec.RequiredOnDelete, spec.JSONNumbers = e.requiredColumns[declarationIndex], e.jsonNumbers
	return spec
}

// findField returns the newest declaration of the field name, or the zero Field.
func (e *encoders) findField(name string) schema.Field {
	for _, d := range slices.Backward(e.declarations) {
		if field, ok := d.FindField(name); ok {
			return field
		}
	}
	return schema.Field{}
}

// newBatch pairs rows with their encoder.
func (e *encoders) newBatch(ctx context.Context, rows arrow.RecordBatch) (insert.Batch, error) {
	var cache []cachedEncoder
	if cached := e.cache.Load(); cached != nil {
		cache = *cached
	}
	batchSchema := rows.Schema()
	i := slices.IndexFunc(cache, func(c cachedEncoder) bool { return c.batchSchema == batchSchema || c.batchSchema.Equal(batchSchema) })
	if i < 0 {
		created, err := e.createEncoder(ctx, batchSchema)
		if err != nil {
			return insert.Batch{}, err
		}
		cache, i = append([]cachedEncoder{created}, cache[:min(len(cache), maxCachedEncoders-1)]...), 0
		e.cache.Store(new(cache))
	}
	if entry := cache[i]; entry.renamedSchema != entry.batchSchema {
		rows = renamedBatch{rows, entry.renamedSchema}
	}
	return insert.Batch{Record: rows, Encoder: cache[i].encoder, DeclarationIndex: cache[i].declarationIndex}, nil
}

// renamedBatch is a batch with other field names.
type renamedBatch struct {
	arrow.RecordBatch
	schema *arrow.Schema
}

func (b renamedBatch) Schema() *arrow.Schema { return b.schema }

// chooseDeclaration returns the index of the newest declaration with exactly the fields of batchSchema, or else of the newest that
// accepts them, or else of the newest that accepts them in deleting rows, or else -1.
func chooseDeclaration(declarations []*schema.Declaration, batchSchema *arrow.Schema) int {
	chosen := -1
	for i, d := range slices.Backward(declarations) {
		if len(d.ListBatchMismatches(batchSchema)) > 0 {
			continue
		}
		if d.IsCoveredBy(batchSchema) {
			return i
		}
		chosen = max(chosen, i)
	}
	for i := len(declarations) - 1; chosen < 0 && i >= 0; i-- {
		if declarations[i].AcceptsDeletes(batchSchema) {
			chosen = i
		}
	}
	return chosen
}

func (e *encoders) createEncoder(ctx context.Context, batchSchema *arrow.Schema) (cachedEncoder, error) {
	index := chooseDeclaration(e.declarations, batchSchema)
	if index < 0 {
		return cachedEncoder{}, e.getLatest().ListBatchMismatches(batchSchema).Err(report.ErrSchemaMismatch)
	}
	d := e.declarations[index]
	renamedSchema := d.RenameFields(batchSchema)
	encoder, err := convert.NewEncoder(renamedSchema, e.newSpec(index))
	if err != nil {
		return cachedEncoder{}, fmt.Errorf("%w: %w", report.ErrSchemaMismatch, err)
	}
	if err := e.keyFormats.AddFormats(ctx, d, migrate.ListKeyFormats(d, renamedSchema, e.definition)); err != nil {
		return cachedEncoder{}, err
	}
	e.warnings.AddOnce(append(schema.ListIgnoredFieldWarnings(d, e.definition.Columns), schema.ListEmptyStructWarnings(batchSchema)...)...)
	return cachedEncoder{batchSchema: batchSchema, renamedSchema: renamedSchema, encoder: encoder, declarationIndex: index}, nil
}
