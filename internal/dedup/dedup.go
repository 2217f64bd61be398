// Package dedup decides whether a table's deduplication token still protects a block that is sent again.
package dedup

import (
	"context"
	"fmt"
	"math"
	"time"

	"github.com/chsink/chsink/internal/catalog"
	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/sqltext"
	"github.com/chsink/chsink/internal/transport"
)

// tokenState describes the changes to a table since a block was first sent to the table.
type tokenState struct {
	tableReplaced, partitionReplaced, expires bool
	windowSize, newPartCount                  int64
	age, lifetime                             time.Duration
}

// checkEviction returns why table may have evicted the block's token, and a hint. Both are empty if the token is retained.
func (s tokenState) checkEviction(table ddl.Table) (reason, hint string) {
	switch name := table.Name.SQL(); {
	case s.tableReplaced:
		return name + " was swapped or dropped after the block was first sent, which discards its tokens", "; check the table's rows"
	case s.windowSize == 0:
		return name + " has no deduplication window", "; set " + table.Storage.GetDeduplicationSetting()
	case s.expires && s.age >= s.lifetime:
		return fmt.Sprintf("%s keeps a token for %v, and the block was first sent %v ago", name, s.lifetime, s.age.Round(time.Millisecond)), "; raise " + ddl.TokenLifetimeSetting
	case s.partitionReplaced:
		return "a partition of " + name + " may have been replaced meanwhile, or dropped, which discards its tokens", "; check the table's rows"
	case s.newPartCount > s.windowSize:
		return fmt.Sprintf("%s can have gained up to %d parts, and its deduplication window holds %d", name, s.newPartCount, s.windowSize),
			"; raise " + table.Storage.GetDeduplicationSetting()
	}
	return "", ""
}

// Insert describes a block of a run. Only the run's own parts count against the deduplication window.
type Insert struct {
	Table                            ddl.Table
	Age                              time.Duration // the time since the block was first sent
	BlockCount, RowCount             int64         // totals of the block and all blocks in flight at the same time
	PartitionCount                   int64         // the number of partitions in Table
	TableReplaced, PartitionReplaced bool
}

// ExplainEviction returns why Table may have evicted the block's token, with a hint, or "". A zero field is not checked.
func (i Insert) ExplainEviction() string {
	s := tokenState{tableReplaced: i.TableReplaced, partitionReplaced: i.PartitionReplaced, age: i.Age, windowSize: math.MaxInt64}
	s.lifetime, s.expires = i.Table.GetTokenLifetime()
	if i.Table.Storage.IsMergeTree() { // a block makes at most one part per partition, and a part has at least one row
		s.windowSize, s.newPartCount = int64(i.Table.GetDeduplicationWindow()), min(i.RowCount, i.BlockCount*i.PartitionCount)
	}
	reason, hint := s.checkEviction(i.Table)
	return reason + hint
}

// Checkpoint is the state of a table before a stream first sends a block. Its JSON form is stored in the stream's journal.
// Each new part, from any writer, takes the next block number and one entry of the deduplication window.
type Checkpoint struct {
	Database        string `json:"database"`
	Table           string `json:"table"`
	UUID            string `json:"uuid"`
	BlockNumber     int64  `json:"block"` // the highest block number; for a replicated table, which numbers each partition separately, the sum over the partitions
	WindowSize      int    `json:"window"`
	RowCount        int64  `json:"rows"`
	UnixSeconds     int64  `json:"at,omitempty"`   // the server time; replicated tables only
	LifetimeSeconds int64  `json:"life,omitempty"` // the lifetime of a token; replicated tables only
}

func (c Checkpoint) TableName() sqltext.TableName {
	return sqltext.TableName{Database: c.Database, Name: c.Table}
}

// ExplainEviction returns why the table may have evicted the token of a block sent between c and current, or "".
func (c Checkpoint) ExplainEviction(current Checkpoint) string {
	expires := c.LifetimeSeconds > 0
	reason, _ := tokenState{
		tableReplaced: current.UUID != c.UUID, partitionReplaced: expires && current.BlockNumber < c.BlockNumber, expires: expires,
		windowSize: int64(min(c.WindowSize, current.WindowSize)), newPartCount: current.BlockNumber - c.BlockNumber,
		age: time.Duration(current.UnixSeconds-c.UnixSeconds) * time.Second, lifetime: time.Duration(min(c.LifetimeSeconds, current.LifetimeSeconds)) * time.Second,
	}.checkEviction(ddl.Table{Name: c.TableName()})
	return reason
}

// Timestamp is a time on the client's clock or, if Client is zero, on the server's clock in Unix microseconds.
type Timestamp struct {
	Client       time.Time
	ServerMicros int64
}

// HasRestarted reports whether the server of s may have restarted since the given time. A crash can keep a token without its part.
func HasRestarted(ctx context.Context, s *transport.Session, since Timestamp) (bool, error) {
	if since.Client.IsZero() {
		startMicros, err := catalog.ReadStartTime(ctx, s)
		return startMicros >= since.ServerMicros, err
	}
	uptime, err := catalog.ReadUptime(ctx, s)
	return uptime <= time.Since(since.Client), err
}
