package main

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/jackc/pglogrepl"

	"github.com/chsink/chsink"
)

// positionMetadata is stored as JSON after the LSN in the stream's position, so that it is committed atomically with the rows.
type positionMetadata struct {
	CopierID string `json:"Copier"`
	Timeline int32
	Tables   map[string]tableState
}

func (c *copier) formatPosition() string {
	metadata := positionMetadata{CopierID: c.id, Timeline: c.timeline, Tables: map[string]tableState{}}
	for _, t := range c.replicatedTables {
		metadata.Tables[t.name] = t.tableState
	}
	text, _ := json.Marshal(metadata) // strings and numbers cannot fail
	return c.writtenLSN.String() + " " + string(text)
}

func parsePosition(position string) (lsn pglogrepl.LSN, metadata positionMetadata, err error) {
	first, rest, _ := strings.Cut(position, " ")
	if lsn, err = pglogrepl.ParseLSN(first); err == nil {
		err = json.Unmarshal([]byte(rest), &metadata)
	}
	return lsn, metadata, err
}

// restorePosition restores the LSN, the timeline and the table states from the stream's position.
func (c *copier) restorePosition() error {
	if c.forceFullCopy || c.stream.Position() == "" {
		return nil
	}
	lsn, metadata, err := parsePosition(c.stream.Position())
	if err != nil {
		return fmt.Errorf("stream %q has another program's position (%w); choose another -slot", c.slotName, err)
	}
	c.writtenLSN, c.timeline = lsn, metadata.Timeline
	for _, t := range c.replicatedTables {
		t.tableState = metadata.Tables[t.name]
	}
	return nil
}

// isSuperseded reports whether another copier has committed since c opened the stream.
func (c *copier) isSuperseded(ctx context.Context, sink *chsink.Sink) bool {
	position, err := sink.StreamPosition(ctx, c.slotName)
	if err != nil || position == c.stream.Position() {
		return false
	}
	_, metadata, err := parsePosition(position)
	return err == nil && metadata.CopierID != c.id
}
