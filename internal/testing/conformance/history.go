package main

import (
	"fmt"
	"slices"

	"github.com/chsink/chsink"
	"github.com/chsink/chsink/internal/transport"
)

func checkHistory(t *trial) error {
	table, historyTable := t.newTable(nil), t.registerTable(t.name+"_runs")
	writer, err := t.openSeparateSink(chsink.WithHistory("", historyTable))
	if err != nil {
		return err
	}
	result, err := t.runStep(writer, newSeedStep(table, "1:1 2:1"))
	if err != nil {
		return err
	}
	if err := findWarning(result, chsink.WarnHistoryFailed); err != nil {
		return err
	}
	var found []string
	if t.cluster != "" && !t.replicatesDDL() { // behind a load balancer, History may query another host
		t.note = "the history is stored on one host only"
		found, err = t.readHistoryFromHosts(historyTable)
	} else {
		found, err = t.readHistory(historyTable, table.Name)
	}
	if expected := []string{result.RunID + ":2:" + chsink.OutcomeCommitted}; err == nil && !slices.Equal(found, expected) {
		return fmt.Errorf("the history has %v, expected %v", found, expected)
	}
	return err
}

func (t *trial) readHistory(historyTable, table string) (found []string, _ error) {
	reader, err := t.openSeparateSink(chsink.WithHistory("", historyTable))
	if err != nil {
		return nil, err
	}
	records, err := reader.History(t.ctx, table, 10)
	for _, r := range records {
		found = append(found, fmt.Sprintf("%s:%d:%s", r.RunID, r.Rows, r.Outcome))
	}
	return found, err
}

func (t *trial) readHistoryFromHosts(historyTable string) (found []string, _ error) {
	for _, h := range t.all {
		records, err := h.queryStrings(t.ctx, "SELECT concat(run_id, ':', toString(rows), ':', toString(outcome)) FROM "+t.qualifyTable(historyTable).SQL())
		if err != nil && !transport.IsMissingTableOrColumn(err) {
			return nil, h.wrapError("read "+historyTable, err)
		}
		found = append(found, records...)
	}
	return found, nil
}
