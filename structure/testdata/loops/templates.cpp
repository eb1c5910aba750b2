#include <map>
#include <string>

void work(long);

template <class Table> inline __attribute__((always_inline)) void visit() { work(sizeof(typename Table::value_type)); }

void both() {
    visit<std::map<std::string, std::string>>(), visit<std::map<std::string, long>>();
    work(0);
}
