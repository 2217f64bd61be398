//go:build linux || darwin

package chdb

import (
	"fmt"

	"github.com/ebitengine/purego"
)

// BindFunctions loads library, and sets each func variable in functions to the exported symbol with that name.
func BindFunctions(library string, functions map[string]any) error {
	handle, err := purego.Dlopen(library, purego.RTLD_NOW)
	if err != nil {
		return fmt.Errorf("load %s: %w", library, err)
	}
	for name, function := range functions {
		symbol, err := purego.Dlsym(handle, name)
		if err != nil {
			return fmt.Errorf("%s is not a recent libchdb: %w", library, err)
		}
		purego.RegisterFunc(function, symbol)
	}
	return nil
}
