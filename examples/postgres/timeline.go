package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/jackc/pglogrepl"
)

// checkTimeline sets c.timeline, and returns an error if a failover or a restore has lost a transaction that the copy has.
// A slot can still exist after either event, and PostgreSQL would then skip its new WAL up to the stream's position.
func (c *copier) checkTimeline(ctx context.Context) error {
	conn, err := c.connectForReplication(ctx)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	system, err := pglogrepl.IdentifySystem(ctx, conn)
	if err != nil {
		return fmt.Errorf("read PostgreSQL's timeline: %w", err)
	}
	earlier := c.timeline
	c.timeline = system.Timeline
	if earlier == 0 || earlier == c.timeline {
		return nil
	}
	var history pglogrepl.TimelineHistoryResult
	if earlier < c.timeline {
		if history, err = pglogrepl.TimelineHistory(ctx, conn, c.timeline); err != nil {
			return fmt.Errorf("read the history of timeline %d: %w", c.timeline, err)
		}
	}
	newest := c.writtenLSN
	for _, t := range c.replicatedTables {
		newest = max(newest, t.SnapshotLSN)
	}
	if newest > findTimelineEnd(string(history.Content), earlier) {
		return fmt.Errorf("the copy has timeline %d up to %s, and PostgreSQL's timeline %d does not; copy again with -full", earlier, newest, c.timeline)
	}
	return nil
}

// findTimelineEnd returns the LSN at which history leaves timeline, or 0 if timeline is not in history.
func findTimelineEnd(history string, timeline int32) pglogrepl.LSN {
	for line := range strings.Lines(history) {
		if fields := strings.Fields(line); len(fields) > 1 && fields[0] == fmt.Sprint(timeline) {
			end, _ := pglogrepl.ParseLSN(fields[1]) // 0 for a malformed LSN
			return end
		}
	}
	return 0
}
