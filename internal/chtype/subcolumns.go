package chtype

import (
	"fmt"
	"strconv"
)

// CheckSubcolumns returns an error if two subcolumns of t have the same name. The server accepts such a type, but cannot read it correctly.
func CheckSubcolumns(t Type) error {
	seen := map[string]bool{}
	for _, name := range appendSubcolumns(nil, t, "", 0) {
		if seen[name] {
			return fmt.Errorf("ClickHouse would give two subcolumns the name %q, and mix up their values; rename the member", name)
		}
		seen[name] = true
	}
	return nil
}

// appendSubcolumns appends the subcolumn names of t to names. arrayDepth counts the enclosing arrays.
func appendSubcolumns(names []string, t Type, prefix string, arrayDepth int) []string {
	members := t.MemberNames
	switch t.Kind {
	case Nullable:
		names = append(names, prefix+"null")
	case String:
		names = append(names, prefix+"size")
	case Map:
		members = []string{"keys", "values"}
		fallthrough
	case Array, Nested:
		names, arrayDepth = append(names, prefix+"size"+strconv.Itoa(arrayDepth)), arrayDepth+1
	}
	for i, elem := range t.Elems {
		path := prefix
		if i < len(members) {
			names, path = append(names, prefix+members[i]), prefix+members[i]+"."
		} else if len(t.Elems) > 1 {
			path += strconv.Itoa(i+1) + "."
		}
		names = appendSubcolumns(names, elem, path, arrayDepth)
	}
	return names
}
