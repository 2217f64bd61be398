package convert

import "github.com/apache/arrow-go/v18/arrow"

// branch is a node in the tree of unions and encodings above the arrays that hold a source's values.
type branch struct {
	node // the union or encoding below, or the leaf's values; nil for the null type

	src      source
	name     string // the field name in the parent union
	children []*branch
	// One of these three fields is set, unless the branch is a leaf or has the null type.
	union      *unionNode
	dictionary *dictionaryNode
	runEnds    *runEndNode

	leafIndex, memberIndex int
}

// addBranch descends through unions and encodings, and appends the leaves to n.leaves.
func (n *variantNode) addBranch(src source, name string, depth int) (b *branch, err error) {
	if src.hasMixedTypes {
		return nil, errMixedVariant
	}
	b = &branch{src: src, name: name}
	var fields []arrow.Field
	switch dt := src.storage.(type) {
	case nil:
		return nil, errNoType
	case *arrow.NullType:
	case arrow.UnionType:
		b.union, fields = new(newUnionNode(dt, nil, 0)), dt.Fields()
		b.node = b.union
	case *arrow.DictionaryType:
		b.dictionary, fields = new(dictionaryNode), []arrow.Field{src.getValueSource().toField(true)}
		*b.dictionary, err = newDictionaryNode(src)
		b.node, fields[0].Name = b.dictionary, name
	case *arrow.RunEndEncodedType:
		b.runEnds, fields = new(runEndNode), []arrow.Field{src.getValueSource().toField(true)}
		*b.runEnds, err = newRunEndNode(src)
		b.node, fields[0].Name = b.runEnds, name
	default:
		b.leafIndex, n.leaves = len(n.leaves), append(n.leaves, b)
	}
	if depth > MaxDepth+1 {
		return nil, errTooDeep
	}
	b.children = make([]*branch, len(fields))
	for i := 0; i < len(fields) && err == nil; i++ {
		b.children[i], err = n.addBranch(newSource(fields[i]), fields[i].Name, depth+1)
		switch child := b.children[i]; {
		case err != nil:
		case b.union != nil:
			b.union.members = append(b.union.members, tupleMember{node: child, src: child.src, fieldIndex: i})
		case b.dictionary != nil:
			b.dictionary.src, b.dictionary.values = child.src, child
		default:
			b.runEnds.src, b.runEnds.values = child.src, child
		}
	}
	return b, err
}

// valueLocations maps each position to the leaf and the row of its value.
type valueLocations struct {
	leafIndices, rowIndices []int             // a leaf index is negative for NULL
	arrays                  []arrow.ArrayData // indexed by leaf
	inUnion                 []byte            // the positions that reached a union, where a NULL belongs to a member and not to the field
}

// locateValues follows the non-null rows to their leaves.
func (b *branch) locateValues(j *encodeJob, a arrow.ArrayData, rows selection, locations *valueLocations) (err error) {
	switch {
	case b.union != nil:
		return b.locateUnionValues(j, a, rows, locations)
	case b.dictionary != nil:
		a, rows, err = b.dictionary.resolveRows(j, a, rows)
	case b.runEnds != nil:
		a, rows, err = b.runEnds.resolveRows(j, a, rows)
	case b.node == nil:
		return nil
	default:
		locations.arrays[b.leafIndex] = a
		if rows, err = j.applyValidity(a, rows); err != nil {
			return err
		}
		for i := range rows.rowCount {
			if !rows.isNull(i) {
				locations.leafIndices[i], locations.rowIndices[i] = b.leafIndex, rows.getRow(i)
			}
		}
		return nil
	}
	if err != nil {
		return err
	}
	return b.children[0].locateValues(j, a, rows, locations)
}

func (b *branch) locateUnionValues(j *encodeJob, a arrow.ArrayData, rows selection, locations *valueLocations) error {
	c, err := b.union.openUnion(a)
	if err != nil {
		return err
	}
	selected := selection{rowCount: rows.rowCount, indices: j.allocIndices(rows.rowCount), nullMask: j.allocScratch(rows.rowCount)}
	for field, next := range b.children {
		child, err := getChild(a, field, next.src, 0)
		if err != nil {
			return err
		}
		if found, err := c.selectField(selected, rows, field, child); err != nil {
			return err
		} else if !found {
			continue
		}
		for i, isNull := range selected.nullMask {
			locations.inUnion[i] |= isNull ^ 1
		}
		if err := next.locateValues(j, child, selected, locations); err != nil {
			return err
		}
	}
	return nil
}

// encodeRows completes the node interface. The parent union or encoding calls only estimateSize.

func (b *branch) estimateSize(a arrow.ArrayData, from, to int) int {
	if b.node == nil {
		return 0
	}
	return b.node.estimateSize(a, from, to)
}
