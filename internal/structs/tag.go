package structs

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// fieldTag is a field's chsink tag. Each type inside the field consumes the options that apply to it.
type fieldTag struct {
	options   []tagOption
	hasValuer bool // the options were applied to the result of a Value method
}

type tagOption struct {
	key, value string
	isUsed     bool
}

// optionTakesValue lists all options.
var optionTakesValue = map[string]bool{
	"unit": true, "precision": true, "scale": true, "nullzero": false, "text": false, "bytes": false, "list": false,
	"value": false, "label": false, "raw": false,
}

func parseTag(text string) (*fieldTag, error) {
	t := &fieldTag{}
	if text == "" {
		return t, nil
	}
	for part := range strings.SplitSeq(text, ",") {
		key, value, _ := strings.Cut(strings.TrimSpace(part), "=")
		if requiresValue, known := optionTakesValue[key]; !known || requiresValue != (value != "") {
			return nil, fmt.Errorf("the chsink tag has no option %q; choose from unit=…, precision=…, scale=…, nullzero, text, bytes, list, value, label and raw", part)
		}
		if t.hasOption(key) {
			return nil, fmt.Errorf("the chsink tag has %s twice; remove the duplicate", key)
		}
		t.options = append(t.options, tagOption{key: key, value: value})
	}
	if t.hasOption("raw") && (t.hasOption("value") || t.hasOption("label")) {
		return nil, errors.New("raw in the chsink tag ignores the methods that value and label call; use only one of these options")
	}
	return t, nil
}

// hasOption reports whether the tag has the option key, without consuming the option.
func (t *fieldTag) hasOption(key string) bool {
	return slices.ContainsFunc(t.options, func(o tagOption) bool { return o.key == key })
}

func (t *fieldTag) withRawOption() *fieldTag {
	return &fieldTag{options: append(slices.Clone(t.options), tagOption{key: "raw"})}
}

func (t *fieldTag) takeOption(key string) (value string, ok bool) {
	for i, o := range t.options {
		if o.key == key {
			t.options[i].isUsed = true
			return o.value, true
		}
	}
	return "", false
}

func (t *fieldTag) takeFlag(key string) bool {
	_, ok := t.takeOption(key)
	return ok
}

// checkUnusedOptions returns an error for an option that had no effect on a field of fieldType.
func (t *fieldTag) checkUnusedOptions(fieldType reflect.Type) error {
	for _, o := range t.options {
		switch {
		case o.isUsed:
		case t.hasValuer:
			return fmt.Errorf("%s in the chsink tag has no effect on what Value returns for this %s; remove the option, or add raw to ignore the method", o.key, fieldType)
		default:
			return fmt.Errorf("%s in the chsink tag has no effect on this %s; remove the option", o.key, fieldType)
		}
	}
	return nil
}
