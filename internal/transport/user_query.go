package transport

// AsUserQuery returns r for a statement that contains the caller's SQL, whose unqualified table names refer to database.
func (r Request) AsUserQuery(database string) Request {
	r.Flags, r.Database, r.Unobserved = r.Flags|UserQuery, database, true
	return r
}
