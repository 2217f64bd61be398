package migrate

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/chsink/chsink/internal/schema"
	"github.com/chsink/chsink/internal/sqltext"
	"github.com/chsink/chsink/internal/transport"
)

// missingObjectCodes are the server's codes for UNKNOWN_IDENTIFIER, UNKNOWN_TABLE and UNKNOWN_DATABASE.
var missingObjectCodes = []int{47, 60, 81}

// KeyFormatTracker ensures that a key has one KeyFormat in all batches of a run and in the stored rows: "5" and "5.00" are different keys.
type KeyFormatTracker struct {
	inspector Inspector
	verified  []KeyFormat // the formats of the first declaration, which InspectTable has compared with the stored keys

	mu      sync.Mutex
	written []KeyFormat
}

// NewKeyFormatTracker returns a tracker for a table whose first declaration has been inspected.
func NewKeyFormatTracker(in Inspector, first *schema.Declaration, table schema.TableDefinition) *KeyFormatTracker {
	return &KeyFormatTracker{inspector: in, verified: ListKeyFormats(first, first.Schema, table)}
}

// CheckFormats returns an error if formats differ from the formats of the run's batches or, before the first batch, of the stored keys.
func (t *KeyFormatTracker) CheckFormats(ctx context.Context, d *schema.Declaration, formats []KeyFormat) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	_, err := t.findNewFormats(ctx, d, formats)
	return err
}

// AddFormats validates a batch's formats as CheckFormats does, and records them as the formats that later batches must have.
func (t *KeyFormatTracker) AddFormats(ctx context.Context, d *schema.Declaration, formats []KeyFormat) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	newFormats, err := t.findNewFormats(ctx, d, formats)
	t.written = append(t.written, newFormats...)
	return err
}

func (t *KeyFormatTracker) findNewFormats(ctx context.Context, d *schema.Declaration, formats []KeyFormat) (newFormats []KeyFormat, _ error) {
	for _, format := range formats {
		if i := slices.IndexFunc(t.written, format.IsSameKeyElement); i < 0 {
			newFormats = append(newFormats, format)
		} else if earlier := t.written[i]; earlier.Example != format.Example {
			return nil, format.NewMismatchError("the run has written", earlier.Example)
		}
	}
	unverified := slices.DeleteFunc(slices.Clone(newFormats), func(format KeyFormat) bool { return slices.Contains(t.verified, format) })
	if err := checkStoredKeyFormats(ctx, t.inspector.Entry.Session, d, t.inspector.Table(d.Name), unverified); err != nil {
		return nil, err
	}
	return newFormats, nil
}

// checkStoredKeyFormats returns an error for a format that no key in table has, if some key has another format of the same family.
func checkStoredKeyFormats(ctx context.Context, s *transport.Session, d *schema.Declaration, table sqltext.TableName, formats []KeyFormat) error {
	if !d.KeepsStoredRows() {
		return nil
	}
	for _, format := range formats {
		if format.familyPattern == "" {
			continue
		}
		findKey := func(pattern string) (string, bool, error) { // the first stored key usually matches, so the scan is short
			return findValue(ctx, s, table, format.expression, "match("+format.expression+", "+sqltext.QuoteLiteral(pattern)+")")
		}
		_, found, err := findKey(format.pattern)
		if err == nil && !found {
			var key string
			if key, found, err = findKey(format.familyPattern); found {
				return format.NewMismatchError("the table has", key)
			}
		}
		if err != nil && !slices.Contains(missingObjectCodes, transport.GetErrorCode(err)) {
			return fmt.Errorf("read a stored value of key column %q: %w", format.column, err)
		}
	}
	return nil
}
