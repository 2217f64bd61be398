// Package records converts Go structs and JSON to Arrow record batches for a chsink.Sink. It never drops or rounds data silently:
// an unsupported type or value is an error that names the field.
package records

import (
	"errors"
	"fmt"
	"maps"

	"github.com/apache/arrow-go/v18/arrow"
)

// Option configures a reader. An invalid option is reported before any input is read.
type Option func(*options) error

type options struct {
	batchRows  int
	sampleRows int
	fieldTypes map[string]arrow.DataType
	onBadLine  func(*LineError) error
}

func applyOptions(opts []Option) (options, error) {
	o := options{batchRows: 10_000, sampleRows: 10_000}
	var err error
	for _, opt := range opts {
		if opt != nil {
			err = errors.Join(err, opt(&o))
		}
	}
	return o, err
}

// WithBatchRows sets the maximum number of rows in a batch. Default: 10,000.
func WithBatchRows(rows int) Option {
	return func(o *options) error {
		o.batchRows = rows
		if rows < 1 {
			return fmt.Errorf("WithBatchRows: rows is %d, must be at least 1", rows)
		}
		return nil
	}
}

// WithSampleRows sets the number of rows from which [JSON] infers a schema. The sample is held in memory, so it also ends at 256 MiB.
// Default: 10,000.
func WithSampleRows(rows int) Option {
	return func(o *options) error {
		o.sampleRows = rows
		if rows < 1 {
			return fmt.Errorf("WithSampleRows: rows is %d, must be at least 1", rows)
		}
		return nil
	}
}

// WithFieldTypes sets the types of some top-level keys for [JSON], which infers the other types. A key that the sample lacks creates no
// field, and a struct gains the additional members found in the sample. A dense union without members gains a member for each kind of
// value, as a Variant or Dynamic column requires. The option has no effect if a schema is passed.
func WithFieldTypes(types map[string]arrow.DataType) Option {
	return func(o *options) error {
		o.fieldTypes = maps.Clone(types)
		for name, t := range types {
			if t == nil {
				return fmt.Errorf("WithFieldTypes: the type of %q is nil; set a type, or omit the key", name)
			}
		}
		return nil
	}
}

// WithBadLines makes [JSON] pass each invalid row to handle, in order and during Next, and continue. The reader stops if handle returns an
// error, or if the next row cannot be located. By default, the first invalid row stops the reader.
func WithBadLines(handle func(*LineError) error) Option {
	return func(o *options) error { o.onBadLine = handle; return nil }
}
