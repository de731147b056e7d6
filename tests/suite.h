#pragma once

#include <QTest>

// Suites share a program, since each of their own would parse and link the same again: PROGRAM SUITE [FUNCTION]...
namespace blindspot {

using SuiteMain = int (*)(int count, char **words);

bool addSuite(const char *name, SuiteMain run) noexcept;

template <class Suite, class Application = QCoreApplication> bool addSuite(const char *name) noexcept {
    return addSuite(name, [](int count, char **words) {
        const Application application(count, words);
        QCoreApplication::setAttribute(Qt::AA_Use96Dpi);
        Suite suite;
        return QTest::qExec(&suite, count, words);
    });
}

} // namespace blindspot
