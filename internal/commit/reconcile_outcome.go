package commit

import (
	"errors"
	"fmt"

	"github.com/chsink/chsink/internal/catalog"
)

type outcome int

const (
	notApplied outcome = iota
	applied
	// torn means that the server crashed during a replacement, and restarted with some new parts and all old parts.
	// No client has changed the partition since. It also says that the replicas lost new parts; see hasLostParts.
	torn
)

var errDuplicatedRows = errors.New("holds old rows beside their replacements, and was written to since; check it for doubled rows")

// classifyOutcome returns whether the statement was applied, or an error with the reason if observed is inconclusive.
// wasTableMissing is true if the server reported one of the statement's tables as missing.
func (st statement) classifyOutcome(observed observedState, wasTableMissing bool) (outcome, error) {
	switch {
	case !st.Action.continuesAfterRename() && observed.Candidate.UUID == st.CandidateUUID: // a UUID moves with the rows
		return notApplied, nil
	case !st.Action.continuesAfterRename() && (observed.Candidate.UUID != "" || observed.Live.UUID == st.CandidateUUID):
		return applied, nil
	case observed.Candidate.UUID == "" || observed.Live.UUID != st.Before.UUID:
		if wasTableMissing {
			return notApplied, nil
		}
		return notApplied, errors.New("a table that the statement names has been dropped or replaced since; check the table's rows")
	case observed.IsLockLost: // any change may be another run's
		return notApplied, errors.New("the run has lost the lock meanwhile; check the table's rows")
	case observed.LostOn != "" && st.Action == actionReplace:
		return torn, nil
	case observed.LostOn != "": // the server would skip the same parts as duplicates
		return notApplied, fmt.Errorf("replica %s has declared attached parts lost; compare the replicas' rows", observed.LostOn)
	}
	linked := st.sumLinkedParts(observed)
	before, existed := st.Before.Partitions[st.Partition]
	current, exists := observed.Live.Partitions[st.Partition]
	switch gained := linked[st.Partition]; {
	case st.ReplacesAll && gained.RowCount == 0 && (exists || observed.Candidate.CountRows() > 0):
		return notApplied, nil
	case existed && (!exists || current.FirstBlock > before.Version): // no part holds an old row
		if st.hasLostParts(observed, gained) {
			return torn, nil
		}
		return applied, nil
	case gained.RowCount > 0 && (existed || gained.RowCount != observed.Candidate.Partitions[st.Partition].RowCount) && current.Version == gained.Version:
		return torn, nil
	case gained.RowCount > 0 && existed:
		return notApplied, fmt.Errorf("the partition with the id %s %w", st.Partition, errDuplicatedRows)
	case existed:
		return notApplied, nil
	}
	return st.classifyAttach(observed, linked)
}

// hasLostParts reports whether a replacement removed the old rows without adding all of the candidate's. If a replica loses Keeper just
// after it has logged the statement, another replica that lacks the candidate declares its parts lost, and stores empty parts.
// That replica is observedState.LostOn, unless the first one has fetched the empty parts.
func (st statement) hasLostParts(observed observedState, gained catalog.Partition) bool {
	expectedRowCount := observed.Candidate.Partitions[st.Partition].RowCount
	return observed.IsReplicated && observed.ListsAllLinks && max(gained.RowCount, observed.Live.Partitions[st.Partition].RowCount) < expectedRowCount
}

// sumLinkedParts sums, by partition, the candidate's parts that the live table has gained.
func (st statement) sumLinkedParts(observed observedState) map[string]catalog.Partition {
	linked := map[string]catalog.Partition{}
	for _, part := range observed.LinkedParts {
		id := part.Partition
		// An identical part of an earlier run stays listed for a while after its removal.
		if current := observed.Live.Partitions[id]; part.Block > st.Before.GetVersion(id) && current.FirstBlock <= part.Block && part.Block <= current.Version {
			linked[id] = catalog.Partition{Version: max(linked[id].Version, part.Block), RowCount: linked[id].RowCount + part.RowCount}
		}
	}
	return linked
}

// classifyAttach classifies a statement that only adds rows: the live table must have all of the candidate's partitions, or none.
func (st statement) classifyAttach(observed observedState, linked map[string]catalog.Partition) (outcome, error) {
	var presentCount, absentCount int
	for id, staged := range observed.Candidate.Partitions {
		switch growth := observed.Live.Partitions[id].RowCount - st.Before.Partitions[id].RowCount; {
		case linked[id].RowCount >= staged.RowCount:
			presentCount++
		case linked[id].RowCount > 0: // partly present
		case observed.Live.GetVersion(id) == st.Before.GetVersion(id), st.MergesKeepRows && growth >= 0 && growth < staged.RowCount:
			absentCount++
		}
	}
	switch total := len(observed.Candidate.Partitions); total {
	case presentCount:
		return applied, nil
	case absentCount:
		return notApplied, nil
	default:
		return notApplied, fmt.Errorf("of its %d partitions, %d are in the table, %d are not, and %d may be there in part; check the table's rows",
			total, presentCount, absentCount, total-presentCount-absentCount)
	}
}
