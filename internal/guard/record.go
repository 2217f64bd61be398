// Package guard keeps what other clients write while a commit is published. They take no lock.
//
// Invariants:
//   - A rewrite has a baseline: an unmerged table with hard links to exactly the stored rows that its candidate reflects. The rows
//     that a table has beyond its baseline are concurrent inserts. They count as inserted after the commit.
//   - Before the publishing statement, the run stores a Record in its marker. The work after the statement needs only that record and
//     the run's tables. It is idempotent, and any number of processes may attempt it at once.
//   - No statement of another client is repeated, because it could affect later rows. If the published table lacks the effect
//     of such a statement, the table with that effect is retained, and the error wraps report.ErrPublishedWithConflict.
package guard

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/chsink/chsink/internal/catalog"
	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/lease"
	"github.com/chsink/chsink/internal/report"
	"github.com/chsink/chsink/internal/sqltext"
	"github.com/chsink/chsink/internal/topology"
)

// Record is stored as JSON. docs/formats.md specifies it.
type Record struct {
	LiveUUID          string                       `json:"live"` // before the publish
	CandidateUUID     string                       `json:"candidate"`
	Baseline          string                       `json:"baseline,omitempty"` // a table's name; empty unless the commit is a rewrite beside other clients
	Before            map[string]catalog.Partition `json:"before"`             // each stored partition, read before it was linked
	LastMutationID    string                       `json:"mutation,omitempty"` // of the live table
	HasIndirectWriter bool                         `json:"indirect,omitempty"` // see catalog.HasIndirectWriter

	// One of these is set.
	Exchange    *ExchangeRecord   `json:"exchange,omitempty"`
	Partitions  *PartitionsRecord `json:"partitions,omitempty"`
	Replacement *Replacement      `json:"replacement,omitempty"`
}

// Store stores r for the local table live.
func (r Record) Store(ctx context.Context, l *lease.Lease, live sqltext.TableName) error {
	text, _ := json.Marshal(r)
	return l.StoreRecord(ctx, live.Name, text)
}

// ParseRecord returns an error for the record of a later release.
func ParseRecord(text json.RawMessage) (r Record, _ error) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&r); err != nil || r.Exchange == nil && r.Partitions == nil && r.Replacement == nil {
		return r, fmt.Errorf("the record %.200s cannot be read; if a later release wrote it, let that release sweep the database", text)
	}
	return r, nil
}

// Guard does the work of one record on one node.
type Guard struct {
	lease.Recovery
	Record
	Topology *topology.Topology
	Live     sqltext.TableName
}

// blockingSettings matches the settings of ddl.BlockInserts in a definition.
var blockingSettings = regexp.MustCompile(`, (min_free_disk_ratio_to_perform_insert|` + ddl.MergeLimitSetting + `) = [^, ]+`)

// HashDefinition returns a value that changes with every ALTER of the definition, except ddl.BlockInserts.
func HashDefinition(definitionSQL string) string {
	withSeparator := strings.ReplaceAll(definitionSQL, " SETTINGS ", " SETTINGS, ") // the first setting then matches too
	hash := sha256.Sum256([]byte(blockingSettings.ReplaceAllString(withSeparator, "")))
	return hex.EncodeToString(hash[:8])
}

// findTable returns the owner's table that has uuid.
func (g Guard) findTable(ctx context.Context, uuid string) (_ catalog.TableEntry, found bool, _ error) {
	for range 2 { // a listing can omit a table that is being renamed
		tables, err := g.ListTables(ctx)
		if err != nil {
			return catalog.TableEntry{}, false, err
		}
		if i := slices.IndexFunc(tables, func(t catalog.TableEntry) bool { return t.UUID == uuid }); i >= 0 {
			return tables[i], true, nil
		}
	}
	return catalog.TableEntry{}, false, nil
}

// retainTable keeps table, and returns the commit's error. cause says what the live table lacks, and content what table has.
func (g Guard) retainTable(ctx context.Context, table sqltext.TableName, cause, content string) error {
	retained, err := g.RetainTable(ctx, table, g.Live)
	if err != nil {
		return err
	}
	return fmt.Errorf("%w: %s; %s has %s; repair the table from it, and then drop it", report.ErrPublishedWithConflict, cause, retained.SQL(), content)
}

// checkNoRetainedTable returns the conflict of an attempt that has retained a table, and may have died before it reported that.
func (g Guard) checkNoRetainedTable(ctx context.Context) error {
	retained := g.FormatRetainedName(g.Live)
	if uuid, err := catalog.ReadUUID(ctx, g.Session, retained); uuid == "" {
		return err
	}
	return fmt.Errorf("%w: an interrupted attempt found a conflicting statement, and retained %s; compare the table with it, repair the table, "+
		"and then drop it", report.ErrPublishedWithConflict, retained.SQL())
}
