package convert

import (
	"errors"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
)

var errNoType = errors.New("the field has no Arrow type")

// source is the Arrow type of a conversion. Extensions are identified by name, so they need not be registered or imported.
type source struct {
	storage       arrow.DataType
	extensionName string

	hasOnlyNulls, hasMixedTypes bool // see HasOnlyNulls
}

func newSource(f arrow.Field) source {
	src := source{storage: f.Type, hasOnlyNulls: HasOnlyNulls(f), hasMixedTypes: isMixed(f)}
	src.extensionName, _ = f.Metadata.GetValue("ARROW:extension:name")
	for {
		ext, ok := src.storage.(arrow.ExtensionType)
		if !ok {
			return src
		}
		src = source{storage: ext.StorageType(), extensionName: ext.ExtensionName()}
	}
}

func (s source) String() string {
	if s.extensionName != "" {
		return fmt.Sprintf("%s (%s)", s.extensionName, s.storage)
	}
	return fmt.Sprint(s.storage)
}

func (s source) isEqual(other source) bool {
	return s.extensionName == other.extensionName && arrow.TypeEqual(s.storage, other.storage)
}

func (s source) getTypeID() arrow.Type { return s.storage.ID() }

// getByteWidth returns the size of one value, or 0 if the size is not a fixed number of bytes.
func (s source) getByteWidth() int {
	if dt, ok := s.storage.(arrow.FixedWidthDataType); ok {
		return dt.BitWidth() / 8
	}
	return 0
}

func (s source) isBool() bool {
	return s.getTypeID() == arrow.BOOL || s.getTypeID() == arrow.INT8 && s.extensionName == "arrow.bool8"
}

func (s source) isUUID() bool {
	return s.getTypeID() == arrow.FIXED_SIZE_BINARY && s.getByteWidth() == 16 && s.extensionName == "arrow.uuid"
}

func (s source) isBytes() bool {
	switch s.getTypeID() {
	case arrow.STRING, arrow.LARGE_STRING, arrow.STRING_VIEW, arrow.BINARY, arrow.LARGE_BINARY, arrow.BINARY_VIEW:
		return true
	}
	return s.getTypeID() == arrow.FIXED_SIZE_BINARY && !s.isUUID()
}

func (s source) isText() bool {
	return s.getTypeID() == arrow.STRING || s.getTypeID() == arrow.LARGE_STRING || s.getTypeID() == arrow.STRING_VIEW
}

func (s source) isInteger() bool {
	return arrow.IsInteger(s.getTypeID()) || s.getTypeID() == arrow.DURATION || s.isBool()
}

func (s source) isTimeOfDay() bool {
	return s.getTypeID() == arrow.TIME32 || s.getTypeID() == arrow.TIME64
}

func (s source) hasTimeZone() bool {
	dt, ok := s.storage.(*arrow.TimestampType)
	return ok && dt.TimeZone != ""
}

// getTimeUnit returns the unit of a type that counts seconds or fractions of a second.
func (s source) getTimeUnit() (arrow.TimeUnit, bool) {
	if dt, ok := s.storage.(arrow.TemporalWithUnit); ok && dt.TimeUnit() >= arrow.Second && dt.TimeUnit() <= arrow.Nanosecond {
		return dt.TimeUnit(), true
	}
	return arrow.Millisecond, s.getTypeID() == arrow.DATE64
}
