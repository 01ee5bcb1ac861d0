package promises

import (
	"strings"

	"ringsync/internal/front/cli"
)

func run(args ...string) (stdout string, code int) {
	var out, errOut strings.Builder
	code = cli.Main(append([]string{"ringsync"}, args...), strings.NewReader(""), &out, &errOut)
	return out.String(), code
}
