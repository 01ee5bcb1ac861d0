package promises

import (
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"

	"ringsync/internal/test/testenv"
)

func TestGoAPI(t *testing.T) {
	var lines []string
	for _, pkg := range importablePackages(t) {
		for _, name := range pkg.Scope().Names() {
			if !token.IsExported(name) {
				continue
			}
			for _, line := range describe(pkg.Scope().Lookup(name)) {
				lines = append(lines, pkg.Path()+": "+line)
			}
		}
	}
	expectListed(t, "api.txt", lines)
}

// importablePackages loads the types of each package that another module may import.
func importablePackages(t *testing.T) (packages []*types.Package) {
	testenv.NeedTools(t, "go")
	list := exec.Command("go", "list", "-export", "-f", "{{.Name}} {{.ImportPath}} {{.Export}}", "ringsync/...")
	list.Stderr = os.Stderr
	out, err := list.Output()
	testenv.Check(t, err)
	for line := range strings.Lines(string(out)) {
		fields := strings.SplitN(strings.TrimSuffix(line, "\n"), " ", 3)
		name, path, compiled := fields[0], fields[1], fields[2]
		if name == "main" || strings.Contains(path, "/internal/") {
			continue
		}
		open := func(string) (io.ReadCloser, error) { return os.Open(compiled) }
		pkg, err := importer.ForCompiler(token.NewFileSet(), "gc", open).Import(path)
		testenv.Check(t, err)
		packages = append(packages, pkg)
	}
	return packages
}

// describe gives one line for each thing that a caller can depend on.
func describe(object types.Object) []string {
	name, typ := object.Name(), object.Type()
	switch object := object.(type) {
	case *types.Const:
		return []string{fmt.Sprintf("const %s %s = %s", name, spell(typ), object.Val().ExactString())}
	case *types.Func:
		return []string{"func " + name + spellSignature(object.Signature())}
	case *types.TypeName:
		return describeType(name, types.Unalias(typ))
	default:
		return []string{"var " + name + " " + spell(typ)}
	}
}

func describeType(name string, typ types.Type) (lines []string) {
	head := "type " + name
	if named, ok := typ.(*types.Named); ok {
		head += spellTypeParameters(named.TypeParams())
	}
	switch underlying := typ.Underlying().(type) {
	case *types.Interface:
		// All on one line: one more method would break every implementation outside.
		var methods []string
		for method := range underlying.Methods() {
			methods = append(methods, method.Name()+spellSignature(method.Signature()))
		}
		return []string{head + " interface { " + strings.Join(methods, "; ") + " }"}
	case *types.Struct:
		lines = append(lines, head+" struct")
		for field := range underlying.Fields() {
			if field.Exported() {
				lines = append(lines, fmt.Sprintf("field %s.%s %s", name, field.Name(), spell(field.Type())))
			}
		}
	default:
		lines = append(lines, head+" "+spell(underlying))
	}
	for receiver, holder := range map[string]types.Type{name: typ, "*" + name: types.NewPointer(typ)} {
		for method := range types.NewMethodSet(holder).Methods() {
			if function := method.Obj().(*types.Func); function.Exported() {
				lines = append(lines, fmt.Sprintf("method (%s) %s%s", receiver, function.Name(), spellSignature(function.Signature())))
			}
		}
	}
	return lines
}

func spell(typ types.Type) string {
	if signature, ok := typ.(*types.Signature); ok {
		return "func" + spellSignature(signature)
	}
	return types.TypeString(typ, (*types.Package).Name)
}

// spellSignature leaves out the names of parameters, which no caller depends on.
func spellSignature(signature *types.Signature) string {
	parameters := spellEach(signature.Params())
	if last := len(parameters) - 1; signature.Variadic() {
		parameters[last] = "..." + strings.TrimPrefix(parameters[last], "[]")
	}
	spelled := spellTypeParameters(signature.TypeParams()) + "(" + strings.Join(parameters, ", ") + ")"
	if results := spellEach(signature.Results()); len(results) > 0 {
		spelled += " (" + strings.Join(results, ", ") + ")"
	}
	return spelled
}

func spellEach(tuple *types.Tuple) (spelled []string) {
	for variable := range tuple.Variables() {
		spelled = append(spelled, spell(variable.Type()))
	}
	return spelled
}

func spellTypeParameters(list *types.TypeParamList) string {
	if list.Len() == 0 {
		return ""
	}
	var spelled []string
	for parameter := range list.TypeParams() {
		spelled = append(spelled, spell(parameter)+" "+spell(parameter.Constraint()))
	}
	return "[" + strings.Join(spelled, ", ") + "]"
}
