package engine

const autoName = "auto"

func chooseAuto() string {
	if checkUring() == nil {
		return uringName
	}
	return rwName
}

func openAuto(opts Options) (Engine, error) { return Open(chooseAuto(), opts) }
