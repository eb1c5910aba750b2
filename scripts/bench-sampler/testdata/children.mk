# Each recipe is a shell, two forks of it, and sed.
all: $(addprefix recipe-,$(shell seq 3000))
recipe-%:
	@echo $@ | sed s/recipe/done/ >/dev/null
