package plan

// Choices is the part of a Policy that bends how the two trees are seen.
type Choices struct {
	Disguise  Disguise
	Privilege Privilege
}
