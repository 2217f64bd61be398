package journal

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/chsink/chsink/internal/catalog"
	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/sqltext"
	"github.com/chsink/chsink/internal/topology"
	"github.com/chsink/chsink/internal/transport"
)

const (
	formatVersion = 1
	// TablePrefix starts the name of every journal.
	TablePrefix   = ddl.ReservedPrefix + "stream_"
	epochPrefix   = "epoch_"
	versionPrefix = "version_"
)

// FormatTableName returns the name of the journal table of stream.
func FormatTableName(stream string) string {
	sum := sha256.Sum256([]byte(stream))
	return fmt.Sprintf("%s%x", TablePrefix, sum[:16])
}

// journalMetadata is the JSON in the table's comment.
type journalMetadata struct {
	Format     int    `json:"format"`
	StreamName string `json:"name"`
	Cluster    string `json:"cluster"`
	ID         string `json:"id"` // distinguishes the journal from a dropped journal of the same name
}

// epochRecord is the JSON in the comment of the epoch column.
type epochRecord struct {
	Epoch  int64  `json:"epoch"`
	Holder string `json:"holder"` // the id of the run that may record the next commit
	// IsRecovery says that the epoch was started by a sweeper or a lock's waiter, and not by opening the stream.
	IsRecovery bool `json:"recovery,omitempty"`
}

// rowPointer identifies the journal's current row.
type rowPointer struct {
	Serial  int64 `json:"serial"` // 0 before the first commit
	Slot    int   `json:"slot"`
	Pending bool  `json:"pending"` // the row's commit may not be completely published
}

// versionRecord is the JSON in the comment of the version column.
type versionRecord struct {
	rowPointer
	epochRecord // the epoch of the update, and the holder after the update
}

// Head is a snapshot of a journal's state.
type Head struct {
	ddl.Table
	journalMetadata
	epochRecord // Holder comes from the version column if the head was updated in this epoch
	rowPointer

	epochColumn string
	version     int64
}

func (h Head) formatVersionColumn() string { return versionPrefix + strconv.FormatInt(h.version, 10) }

var journalStorage = ddl.Storage{Engine: ddl.ReplacingMergeTree, Args: []string{"serial"}, OrderBy: "(id, slot)", Settings: map[string]string{"old_parts_lifetime": "10"}}

// CreateTable creates the journal table t for stream, unless t exists.
func CreateTable(ctx context.Context, n topology.Node, t sqltext.TableName, stream, cluster string) error {
	h := Head{epochColumn: epochPrefix + "0"}
	definition := fmt.Sprintf("(id String, slot UInt8, serial Int64, position String, record String, %s, %s) ENGINE = %s COMMENT %s",
		formatColumn(h.epochColumn, h.epochRecord), formatColumn(h.formatVersionColumn(), versionRecord{}), n.Replication.BuildTempTableStorage(journalStorage),
		formatComment(journalMetadata{formatVersion, stream, cluster, rand.Text()}))
	return n.Exec(ctx, ddl.CreateFromDefinition(t, definition))
}

func formatComment[T journalMetadata | epochRecord | versionRecord](value T) string {
	text, _ := json.Marshal(value)
	return sqltext.QuoteLiteral(string(text))
}

func formatColumn[T epochRecord | versionRecord](name string, value T) string {
	return name + " UInt8 ALIAS 0 COMMENT " + formatComment(value)
}

// ReadHead returns the head of the journal t. If t does not exist, Head.Exists is false.
func ReadHead(ctx context.Context, n topology.Node, t sqltext.TableName) (Head, error) {
	if err := n.Sync(ctx, t); err != nil {
		return Head{}, err
	}
	table, err := catalog.ReadTable(ctx, n.Session, t)
	if err != nil {
		return Head{}, err
	}
	return parseHead(table)
}

func parseHead(table ddl.Table) (h Head, err error) {
	h.Table = table
	if !table.Exists {
		return h, nil
	}
	err = json.Unmarshal([]byte(table.Comment), &h.journalMetadata)
	var lastUpdate versionRecord
	for _, c := range table.Columns {
		if strings.HasPrefix(c.Name, epochPrefix) {
			h.epochColumn, err = c.Name, errors.Join(err, json.Unmarshal([]byte(c.Comment), &h.epochRecord))
		} else if number, ok := strings.CutPrefix(c.Name, versionPrefix); ok {
			h.version, _ = strconv.ParseInt(number, 10, 64)
			err = errors.Join(err, json.Unmarshal([]byte(c.Comment), &lastUpdate))
		}
	}
	h.rowPointer = lastUpdate.rowPointer
	if lastUpdate.Epoch == h.Epoch {
		h.Holder = lastUpdate.Holder
	}
	if err != nil || h.Format != formatVersion || h.epochColumn == "" {
		return Head{}, fmt.Errorf("the stream's journal %s does not have format %d; if a later release wrote it, upgrade chsink", table.Name.SQL(), formatVersion)
	}
	return h, nil
}

// Entry is the row of a stream's latest commit.
type Entry struct {
	Position string
	Record   string // the commit record, which is meaningful only while the commit is pending
}

// readEntry reads the row that h points to. If h is stale, a merge may have removed the row.
func (h Head) readEntry(ctx context.Context, n topology.Node) (_ Entry, found bool, _ error) {
	if h.Serial == 0 {
		return Entry{}, true, nil
	}
	query := fmt.Sprintf("SELECT position, record FROM %s WHERE id = %s AND slot = %d AND serial = %d LIMIT 1",
		h.Name.SQL(), sqltext.QuoteLiteral(h.ID), h.Slot, h.Serial)
	return transport.QueryFirst(ctx, n.Session, transport.NewQuery(transport.TableScan, query), func(r *transport.Row) Entry {
		return Entry{Position: r.Text(), Record: r.Text()}
	})
}

// ReadLatestEntry reads the current entry of the journal t, and retries if a concurrent writer replaces the entry.
func ReadLatestEntry(ctx context.Context, n topology.Node, t sqltext.TableName) (Entry, error) {
	for missingSerial := int64(0); ; {
		h, err := ReadHead(ctx, n, t)
		if err != nil {
			return Entry{}, err
		}
		entry, found, err := h.readEntry(ctx, n)
		if found || err != nil {
			return entry, err
		}
		if h.Serial == missingSerial {
			return entry, fmt.Errorf("the stream's journal %s lacks the row of the last commit, or a row policy hides the row; "+
				"check the tables, drop the journal, and resume from a position that the tables contain", t.SQL())
		}
		missingSerial = h.Serial
	}
}
