package convert

import (
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/chsink/chsink/internal/chtype"
)

// variantNull is the discriminator of NULL in a Variant. In a Dynamic, the discriminator of NULL is the type count.
const variantNull = 255

// variantNode encodes a Variant or a Dynamic: a discriminator per row, then the values of each member type.
type variantNode struct {
	root              *branch
	leaves            []*branch
	members           []variantMember
	nullDiscriminator byte
	onNull            error
	isIdentity        bool
}

type variantMember struct {
	streams     []streamKind
	leafIndices []int // indices into variantNode.leaves
}

// planVariant plans a source of any type. For a Dynamic, it stores the member types in t, where the layout reads them.
func (p planner) planVariant(src source, t chtype.Type, onNull error) (node, error) {
	n := variantNode{nullDiscriminator: variantNull, onNull: onNull, isIdentity: p.isIdentity}
	var err error
	n.root, err = n.addBranch(src, "", p.depth)
	if err != nil {
		return nil, err
	}
	types := t.Elems
	if t.Kind == chtype.Dynamic {
		if types, err = assignDynamicTypes(n.leaves); err != nil {
			return nil, err
		}
		t.Elems[0].Elems, n.nullDiscriminator, p.inDynamic = types, byte(len(types)), true
	}
	n.members = make([]variantMember, len(types))
	for i, leaf := range n.leaves {
		if t.Kind == chtype.Variant {
			leaf.memberIndex, err = p.chooseMember(leaf, t)
			if err != nil {
				return nil, err
			}
		}
		m, memberType := &n.members[leaf.memberIndex], types[leaf.memberIndex]
		m.leafIndices = append(m.leafIndices, i)
		if len(m.leafIndices) > 1 && memberType.Contains(chtype.Dynamic) {
			return nil, fmt.Errorf("two members of the union would both be %s; cast them to one type", memberType)
		}
		leaf.node, err = p.planChild("as "+memberType.String(), leaf.src, memberType)
		if err != nil {
			return nil, err
		}
	}
	for i, member := range types {
		n.members[i].streams = listStreams(member)
	}
	return n, nil
}

func (n variantNode) encodeRows(j *encodeJob, a arrow.ArrayData, rows selection) error {
	locations := valueLocations{leafIndices: j.allocIndices(rows.rowCount), rowIndices: j.allocIndices(rows.rowCount)}
	locations.arrays, locations.inUnion = make([]arrow.ArrayData, len(n.leaves)), j.allocScratch(rows.rowCount)
	clear(locations.inUnion)
	for i := range locations.leafIndices {
		locations.leafIndices[i] = -1
	}
	if err := n.root.locateValues(j, a, rows, &locations); err != nil {
		return err
	}
	discriminators := j.addStream(rows.rowCount)
	for i, leaf := range locations.leafIndices {
		if leaf >= 0 {
			discriminators[i] = byte(n.leaves[leaf].memberIndex)
			continue
		}
		discriminators[i] = n.nullDiscriminator
		if n.onNull != nil && (n.isIdentity || locations.inUnion[i] == 0) && !rows.allowsNull(i) {
			j.rowErrors = append(j.rowErrors, rowError{rowIndex: i, err: n.onNull})
		}
	}
	positions, index := j.allocIndices(rows.rowCount), j.allocIndices(rows.rowCount)
	for memberIndex, m := range n.members {
		positions, index = positions[:0], index[:0]
		for i := 0; i < rows.rowCount && len(m.leafIndices) > 0; i++ {
			if leaf := locations.leafIndices[i]; leaf >= 0 && n.leaves[leaf].memberIndex == memberIndex {
				positions, index = append(positions, i), append(index, locations.rowIndices[i])
			}
		}
		if err := n.encodeMember(j, m, &locations, positions, index); err != nil {
			return err
		}
	}
	return nil
}

// encodeMember encodes the values of one member type, with one segment per run of values from the same leaf.
func (n variantNode) encodeMember(j *encodeJob, m variantMember, locations *valueLocations, positions, index []int) error {
	start, streams, scratchCount := len(j.out.bytes), len(j.streamEnds), len(j.scratchBuffers)
	for from, end := 0, 0; from < len(positions); from = end {
		leaf := locations.leafIndices[positions[from]]
		for end < len(positions) && locations.leafIndices[positions[end]] == leaf {
			end++
		}
		before := len(j.rowErrors)
		if err := n.leaves[leaf].encodeRows(j, locations.arrays[leaf], selection{rowCount: end - from, indices: index[from:end]}); err != nil {
			return err
		}
		for i := before; i < len(j.rowErrors); i++ {
			j.rowErrors[i].rowIndex = positions[from+j.rowErrors[i].rowIndex]
		}
		j.releaseScratch(scratchCount)
	}
	if len(j.streamEnds)-streams != len(m.streams) {
		j.mergeSegments(start, streams, m.streams)
	}
	return nil
}

// mergeSegments concatenates, stream by stream, the zero or more segments written since output offset start.
func (j *encodeJob) mergeSegments(start, first int, kinds []streamKind) {
	written, ends := j.allocScratch(len(j.out.bytes)-start), slices.Concat([]int{start}, j.streamEnds[first:])
	copy(written, j.out.bytes[start:])
	j.out.bytes, j.streamEnds = j.out.bytes[:start], j.streamEnds[:first]
	for stream, kind := range kinds {
		var elements uint64
		for index := stream; index+1 < len(ends); index += len(kinds) {
			segment := written[ends[index]-start : ends[index+1]-start]
			if kind == offsetStream {
				elements = rebaseOffsets(castSlice[uint64](segment), elements)
			}
			j.commitBytes(copy(j.reserveBytes(len(segment)), segment))
		}
		j.endStream()
	}
}

func (n variantNode) estimateSize(a arrow.ArrayData, from, to int) int {
	return to - from + n.root.estimateSize(a, from, to)
}
