package structs

import (
	"errors"
	"fmt"
	"reflect"
	"sync"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// Plan describes how rows of type T become batches. It is immutable and safe for concurrent use.
type Plan[T any] struct {
	Schema    *arrow.Schema
	rowPlan   typePlan
	isPointer bool // T is a pointer to the struct
}

// planCache maps each type T to a func() (*Plan[T], error).
var planCache sync.Map

// GetPlan returns the cached plan for T, a struct or a pointer to a struct.
func GetPlan[T any]() (*Plan[T], error) {
	t := reflect.TypeFor[T]()
	once, ok := planCache.Load(t)
	if !ok {
		once, _ = planCache.LoadOrStore(t, sync.OnceValues(newPlan[T]))
	}
	return once.(func() (*Plan[T], error))()
}

func newPlan[T any]() (*Plan[T], error) {
	t := reflect.TypeFor[T]()
	row := derefType(t)
	if !hasMembers(row) {
		return nil, fmt.Errorf("a row must be a struct with a field for each column, or a pointer to such a struct; wrap the %s in a struct", t)
	}
	planned, err := planner{row}.planStruct(row, false)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", row, err)
	}
	return &Plan[T]{Schema: arrow.NewSchema(planned.Type.(*arrow.StructType).Fields(), nil), rowPlan: planned, isPointer: row != t}, nil
}

type Builder[T any] struct {
	plan                    *Plan[T]
	columns                 columnBuilder
	rowCount, variableBytes int
}

// NewBuilder starts a batch with an initial capacity of capacity rows.
func (p *Plan[T]) NewBuilder(capacity int) *Builder[T] {
	b := &Builder[T]{plan: p}
	b.columns = p.rowPlan.newColumn(capacity, &b.variableBytes)
	return b
}

var errNilRow = errors.New("the row is a nil pointer; omit the row")

// AppendRow deep-copies row. After an error no row may be appended, and BuildBatch returns the preceding rows.
func (b *Builder[T]) AppendRow(row *T) error {
	ptr := unsafe.Pointer(row)
	if b.plan.isPointer {
		if ptr = *(*unsafe.Pointer)(ptr); ptr == nil {
			return errNilRow
		}
	}
	if err := b.columns.appendValue(ptr); err != nil {
		return err
	}
	b.rowCount++
	return nil
}

func (b *Builder[T]) RowCount() int { return b.rowCount }

// VariableBytes returns the approximate size of the appended strings, lists and maps.
func (b *Builder[T]) VariableBytes() int { return b.variableBytes }

// BuildBatch returns the appended rows. The builder must not be used afterwards.
func (b *Builder[T]) BuildBatch() arrow.RecordBatch {
	rows := array.NewStructData(b.columns.buildData(b.rowCount))
	defer rows.Release()
	return array.RecordFromStructArray(rows, b.plan.Schema)
}
