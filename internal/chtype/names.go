package chtype

import (
	"strconv"
	"strings"
)

// typesByName maps each upper-case type name and alias to its type without arguments.
var typesByName = func() map[string]Type {
	types := map[string]Type{}
	add := func(t Type, names string) {
		for name := range strings.SplitSeq(names, ",") {
			types[strings.ToUpper(name)] = t
		}
	}
	for kind, info := range kindInfo {
		if info.name != "" && Kind(kind) != UInt {
			add(Of(Kind(kind)), info.name)
		}
	}
	for size := 1; size <= 32; size *= 2 {
		add(Type{Kind: Int, SizeBytes: size}, "Int"+strconv.Itoa(8*size))
		add(Type{Kind: UInt, SizeBytes: size}, "UInt"+strconv.Itoa(8*size))
	}
	for name, size := range map[string]int{"TINYINT": 1, "INT1": 1, "SMALLINT": 2, "MEDIUMINT": 4, "INT": 4, "INTEGER": 4, "BIGINT": 8} {
		add(Type{Kind: Int, SizeBytes: size}, name+","+name+" SIGNED")
		add(Type{Kind: UInt, SizeBytes: size}, name+" UNSIGNED")
	}
	add(Type{Kind: Int, SizeBytes: 1}, "BYTE")
	add(Type{Kind: Int, SizeBytes: 8}, "SIGNED")
	add(Type{Kind: UInt, SizeBytes: 2}, "YEAR")
	add(Type{Kind: UInt, SizeBytes: 8}, "UNSIGNED,BIT,SET")
	add(Type{Kind: Float, SizeBytes: 4}, "Float32,FLOAT,REAL,SINGLE")
	add(Type{Kind: Float, SizeBytes: 8}, "Float64,DOUBLE,DOUBLE PRECISION")
	add(Of(Decimal), "DEC,NUMERIC,FIXED")
	add(Type{Kind: Decimal, Precision: 9}, "Decimal32")
	add(Type{Kind: Decimal, Precision: 18}, "Decimal64")
	add(Type{Kind: Decimal, Precision: 38}, "Decimal128")
	add(Type{Kind: Decimal, Precision: 76}, "Decimal256")
	add(Type{Kind: Enum, SizeBytes: 1}, "Enum8")
	add(Type{Kind: Enum, SizeBytes: 2}, "Enum16")
	add(Of(Bool), "BOOLEAN")
	add(Of(DateTime), "TIMESTAMP,DateTime32")
	add(Of(FixedString), "BINARY")
	add(Of(IPv4), "INET4")
	add(Of(IPv6), "INET6")
	add(Of(String), "TEXT,TINYTEXT,MEDIUMTEXT,LONGTEXT,BLOB,TINYBLOB,MEDIUMBLOB,LONGBLOB,CLOB,BYTEA,"+
		"VARCHAR,VARCHAR2,NVARCHAR,VARBINARY,BINARY VARYING,BINARY LARGE OBJECT")
	for _, char := range []string{"CHAR", "CHARACTER", "NCHAR", "NATIONAL CHAR", "NATIONAL CHARACTER"} {
		add(Of(String), char+","+char+" VARYING,"+char+" LARGE OBJECT")
	}
	return types
}()

// maxNameWords is the maximum word count of a key of typesByName.
const maxNameWords = 4
